/* Replacing a file or a link atomically, and comparing and diffing file contents. */
#pragma once

#include "common/registry/call.h"
#include "system/file/perms.h"

struct content {
    struct bytes bytes;
    const char *path; /* if set, the content is that file's, and is never all in memory */
};

/*
 * Readers see the old file or the new one, which has its owner and mode from the start; what `perms` leaves
 * open stays as it was. A symbolic link at `path` is replaced.
 */
bool install_file(const char *path, struct content content, const struct perms *perms, struct error *err);
/* The same, but written over the old file, so that its hard links and whoever has it open see the change. */
bool install_over(const char *path, struct content content, const struct perms *perms, struct error *err);
/* With the mode, times and extended attributes of `from`; and its owner, unless `perms` has another. */
bool install_copy(const char *from, const char *to, const struct perms *perms, struct error *err);
/* The same, of an open file, which it closes. -1 stands for the failure to open it that `err` holds. */
bool install_copy_of(int fd, const char *from, const char *to, const struct perms *perms, struct error *err);
/* Replaces a link or a file. A hard link is to what `target` resolves to. */
bool install_link(const char *path, const char *target, bool is_hard, struct error *err);
/* The same for a symbolic link, which gets the owner in `perms`. */
bool install_symlink(const char *path, const char *target, const struct perms *perms, struct error *err);

/* Creates a missing file. Each time is a number of seconds, or NULL for now. */
bool install_times(const char *path, const struct value *access, const struct value *change,
                   struct error *err);

bool content_is_in(struct arena *arena, struct content content, const char *path);
/* It has a NUL; or it is no UTF-8, and much of its start is not printable. */
bool content_is_binary(struct bytes content);
/* Too large to compare line by line. */
bool content_is_large(struct content content);
#define OBFUSCATED_DIFF "<Obfuscated Template>"
/* By the setting obfuscate_templates. */
bool content_diffs_are_obfuscated(struct call *call);
/* A unified diff as valid text, or a few words for what is binary or very large. */
struct value *content_diff(struct arena *arena, struct content old, struct content new, bool names_files,
                           struct error *err);
