/*
 * Reading, replacing and removing whole files and directories. Each change resolves its path by location.h.
 */
#pragma once

#include <sys/stat.h>
#include <sys/types.h>

#include "common/base/buffer.h"
#include "common/base/location.h"

/* `name` inside `dir`. Only for names that Brine or the operator chose, or that were checked. */
char *path_join(struct arena *arena, const char *dir, const char *name);
char *path_parent(struct arena *arena, const char *path);
/*
 * With links followed, even to a file that is not there. The links are not checked, so use the result only
 * to read metadata.
 */
NEVER_NULL const char *path_resolved(struct arena *arena, const char *path);
/* NULL unless it is a symbolic link. */
const char *path_link_target(struct arena *arena, const char *path);

bool file_exists(const char *path);
/* Not the opposite: a file in a directory that cannot be read neither exists nor is missing. */
bool file_is_missing(const char *path);
bool dir_exists(const char *path);
/* Whether two calls of stat saw the same file, unchanged. */
bool file_same(const struct stat *before, const struct stat *now);

/* Appends all that is left to read. Sets errno on failure. */
bool read_all(int fd, struct buffer *out);
bool write_all(int fd, struct bytes content);

/* As fchmod, but also for a descriptor of O_PATH. Sets errno on failure. */
bool file_set_mode(int fd, mode_t mode);

/* The content has a NUL after it. For a missing file, err->code is ENOENT. */
bool file_read(struct arena *arena, const char *path, struct bytes *content, struct error *err);

/* The same, through no planted link: for what is to be edited, copied or shown. */
bool file_read_guarded(struct arena *arena, const char *path, struct bytes *content, struct error *err);
/* Reads and closes `fd`, which is -1 if `err` holds why `path` could not be opened. */
bool file_read_opened(struct arena *arena, int fd, const char *path, struct bytes *content,
                      struct error *err);

/*
 * Gives `at` a hidden name that no one can guess, in the directory of `beside`, which stays the one to close.
 */
void file_name_temporary(struct location *at, const struct location *beside);

/* Write, fsync, rename: after a crash the file is the old one or the new one, whole. */
bool file_replace(const char *path, struct bytes content, mode_t mode, struct error *err);
/* Readers see the old file or the new one, but nothing is synced: for what a reboot makes worthless. */
bool file_replace_unsynced(const char *path, struct bytes content, mode_t mode, struct error *err);
/* As file_replace, but fails with EEXIST rather than replace a file. */
bool file_create(const char *path, struct bytes content, mode_t mode, struct error *err);

/* Makes a rename or an unlink of `path` durable. */
bool sync_parent(const char *path, struct error *err);
/* The same for all in an open directory. Sets errno on failure. */
bool sync_directory(int dir);

/*
 * Makes the directory with `mode`, and its missing parents with 0755. An existing directory is left as it
 * is.
 */
bool dir_make(const char *path, mode_t mode, struct error *err);
/* Removes the directory and its content, following no link. A missing directory is no failure. */
bool dir_remove(const char *path, struct error *err);
/* Removes one file, link or empty directory. If it is missing, err->code is ENOENT. */
bool file_remove(const char *path, struct error *err);
