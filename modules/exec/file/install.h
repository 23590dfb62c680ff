/* Giving a file new content in one step. */
#pragma once

#include "modules/exec/file/perms.h"

struct content {
    struct bytes bytes;
    const char *path; /* if set, the content is that file's, and is never all in memory */
};

/*
 * Readers see the old file or the new one, which has its owner and mode from the start; what `perms` leaves
 * open stays as it was. A symbolic link at `path` is replaced.
 */
bool install_file(const char *path, struct content content, const struct perms *perms, struct error *err);
/* With the owner and mode of `from`. */
bool install_copy(const char *from, const char *to, struct error *err);
/* Takes the place of a link or a file. */
bool install_link(const char *path, const char *target, bool is_hard, struct error *err);

/* Creates a missing file. Each time is a number of seconds, or NULL for now. */
bool install_times(const char *path, const struct value *access, const struct value *change,
                   struct error *err);

bool content_is_in(struct arena *arena, struct content content, const char *path);
bool content_is_binary(struct bytes content);
/* A unified diff as valid text, or a few words for what is binary or very large. */
struct value *content_diff(struct arena *arena, struct content old, struct content new, bool names_files,
                           struct error *err);
