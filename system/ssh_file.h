/*
 * Reading and writing authorized_keys and known_hosts. sshd lets the file and its directories belong to the
 * user or to root. The user's own files are handled with the user's rights, as a home on NFS needs.
 */
#pragma once

#include <pwd.h>

#include "system/line_file.h"
#include "system/tool.h"

/* `path` may be relative to the home directory, and hold %u, %U and %h. */
const char *ssh_file_path(struct call *call, const char *path, const struct passwd *user);
/* `user` may be NULL if the path is absolute. */
struct line_file *ssh_file_load(struct call *call, const char *user, const char *path);
bool ssh_file_save(struct call *call, const char *user, const struct line_file *file);
/* Why sshd, with StrictModes, would not take the user's keys from the file; or NULL. */
const char *ssh_file_fault(struct arena *arena, const char *user, const char *path);
