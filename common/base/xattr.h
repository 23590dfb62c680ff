/* Extended attributes, which include ACLs, SELinux labels and capabilities. */
#pragma once

#include "common/base/arena.h"

#define XATTR_CAPABILITY "security.capability"
#define XATTR_SELINUX "security.selinux"

/* `data` is NULL if there is none; otherwise a NUL follows it. */
struct bytes xattr_read(struct arena *arena, int fd, const char *name);
/*
 * Gives `fd` the attributes of `from`, as far as this user's rights and the file system allow, and no ACL if
 * `from` has none. An ACL lets nobody in until the caller sets the mode. Sets errno on failure.
 */
bool xattr_copy(struct arena *arena, int from, int fd);
