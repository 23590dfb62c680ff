/* Whole files, and the folders that hold them. */
#pragma once

#include <sys/stat.h>
#include <sys/types.h>

#include "common/base/buffer.h"
#include "common/base/error.h"

/* `name` inside `folder`. Only for names that Brine or the operator chose, or that were checked. */
char *path_join(struct arena *arena, const char *folder, const char *name);
char *path_parent(struct arena *arena, const char *path);
/* With links followed, even to a file that is not there. */
NEVER_NULL const char *path_resolved(struct arena *arena, const char *path);
/* NULL unless it is a symbolic link. */
const char *path_link_target(struct arena *arena, const char *path);

bool file_exists(const char *path);
/* Not the opposite: a file in a folder that cannot be read neither exists nor is missing. */
bool file_is_missing(const char *path);
bool folder_exists(const char *path);
/* Whether two looks at a path saw one file, unchanged. */
bool file_same(const struct stat *before, const struct stat *now);

/* Appends all that is left to read. Sets errno on failure. */
bool read_all(int fd, struct buffer *out);
bool write_all(int fd, struct bytes content);

/* The content has a NUL after it. For a missing file, err->code is ENOENT. */
bool file_read(struct arena *arena, const char *path, struct bytes *content, struct error *err);

/* Write, fsync, rename: after a crash the file is the old one or the new one, whole. */
bool file_replace(const char *path, struct bytes content, mode_t mode, struct error *err);
/* Readers see the old file or the new one, but nothing is synced: for what a reboot makes worthless. */
bool file_replace_unsynced(const char *path, struct bytes content, mode_t mode, struct error *err);
/* As file_replace, but fails with EEXIST rather than replace a file. */
bool file_create(const char *path, struct bytes content, mode_t mode, struct error *err);

/* Makes a rename or an unlink of `path` durable. */
bool sync_parent(const char *path, struct error *err);

/* Makes the folder with `mode`, and its missing parents with 0755. One that exists is left as it is. */
bool folder_make(const char *path, mode_t mode, struct error *err);
/* With all that is in it; links are not followed. One that is missing is no failure. */
bool folder_remove(const char *path, struct error *err);
