/* A file written in pieces, which takes the place of its target only once it is whole. It is
 * reached by location.h. */
#pragma once

#include <sys/types.h>

#include "common/base/arena.h"
#include "common/base/location.h"

struct draft;

/*
 * The file keeps its owner, mode, extended attributes and other hard links, and a symbolic link is followed.
 * What cannot be replaced is written to: a mount point, a file of the kernel's, a device or a pipe. A draft
 * that is not committed by the time its arena is freed is deleted. A `durable` one survives a crash once
 * committed.
 */
struct draft *draft_start(struct arena *arena, const char *path, bool durable, struct error *err);
/* Replaces this one name: a symbolic link itself, and not a file's other hard links. No device or pipe. */
struct draft *draft_start_at(struct arena *arena, const char *path, bool durable, struct error *err);
/* As draft_start, for a location that has been found. The draft closes it, also after a failure. */
struct draft *draft_start_in(struct arena *arena, struct location *at, const char *path, bool durable,
                             struct error *err);
/* Each that is not -1 is what the file has from its first moment, or else the commit fails. */
void draft_demand(struct draft *draft, uid_t uid, gid_t gid, int mode);
/* The file gets the times and extended attributes of `original`, which must be open until the commit. */
void draft_copy_metadata(struct draft *draft, int original);
/* Has the commit write over the old file, so that whoever has it open or mounted sees the change. */
void draft_keep_inode(struct draft *draft);
bool draft_add(struct draft *draft, struct bytes more, struct error *err);
/* All that is left to read of `fd`, which is the file `path`. */
bool draft_add_file(struct draft *draft, int fd, const char *path, struct error *err);
bool draft_add_path(struct draft *draft, const char *path, struct error *err);
bool draft_commit(struct draft *draft, struct error *err);

/* All in one, for an edit: it keeps the inode. */
bool draft_write(const char *path, struct bytes content, struct error *err);
/* The same. What another writer has added to `old`, the file as it was read, follows the new content. */
bool draft_edit(const char *path, struct bytes old, struct bytes new, struct error *err);
/* Adds to a file's end, beside other writers; or on failure adds nothing. A missing file is made. */
bool draft_append(const char *path, struct bytes more, struct error *err);
