/*
 * Atomic writes: a temporary file, written in pieces, that replaces its target only once it is whole. Paths
 * are resolved by location.h.
 */
#pragma once

#include <sys/types.h>

#include "common/base/arena.h"
#include "common/base/location.h"

struct atomic_file;

/*
 * The file keeps its owner, mode, extended attributes and other hard links, and a symbolic link is followed.
 * A target that cannot be replaced is written in place: a mount point, a file of the kernel's, a device or a
 * pipe. An atomic file that is not committed by the time its arena is freed is deleted. A `durable` file
 * survives a crash once committed.
 */
struct atomic_file *atomic_file_start(struct arena *arena, const char *path, bool durable, struct error *err);
/* Replaces this one name: a symbolic link itself, and not a file's other hard links. No device or pipe. */
struct atomic_file *atomic_file_start_at(struct arena *arena, const char *path, bool durable,
                                         struct error *err);
/*
 * As atomic_file_start, for a location that has been found. The atomic file closes it, also after a failure.
 */
struct atomic_file *atomic_file_start_in(struct arena *arena, struct location *at, const char *path,
                                         bool durable, struct error *err);
/*
 * The owner, group and mode that the file has from its first moment, or else the commit fails. -1 demands
 * none.
 */
void atomic_file_demand(struct atomic_file *atomic_file, uid_t uid, gid_t gid, int mode);
/* The file gets the times and extended attributes of `original`, which must be open until the commit. */
void atomic_file_copy_metadata(struct atomic_file *atomic_file, int original);
/* Has the commit write over the old file, so that whoever has it open or mounted sees the change. */
void atomic_file_keep_inode(struct atomic_file *atomic_file);
bool atomic_file_add(struct atomic_file *atomic_file, struct bytes more, struct error *err);
/* All that is left to read of `fd`, which is the file `path`. */
bool atomic_file_add_file(struct atomic_file *atomic_file, int fd, const char *path, struct error *err);
bool atomic_file_add_path(struct atomic_file *atomic_file, const char *path, struct error *err);
bool atomic_file_commit(struct atomic_file *atomic_file, struct error *err);

/* Start, add and commit in one call, for an edit: it keeps the inode. */
bool atomic_file_write(const char *path, struct bytes content, struct error *err);
/* The same. What another writer has added to `old`, the file as it was read, follows the new content. */
bool atomic_file_edit(const char *path, struct bytes old, struct bytes new, struct error *err);
/* Adds to a file's end, beside other writers; or on failure adds nothing. A missing file is made. */
bool atomic_file_append(const char *path, struct bytes more, struct error *err);
