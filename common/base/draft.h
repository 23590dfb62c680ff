/* A file written in pieces, which takes the place of its target only once it is whole. */
#pragma once

#include <sys/types.h>

#include "common/base/arena.h"
#include "common/base/error.h"

struct draft;

/*
 * The new file gets the owner and mode of the one it replaces, and a symbolic link is followed. A draft that
 * is not committed by the time its arena is freed is deleted. A `durable` one survives a crash once
 * committed.
 */
struct draft *draft_start(struct arena *arena, const char *path, bool durable, struct error *err);
/* The same, but a symbolic link is itself replaced. */
struct draft *draft_start_at(struct arena *arena, const char *path, bool durable, struct error *err);
/* Each that is not -1 is what the file has from its first moment, or else the commit fails. */
void draft_demand(struct draft *draft, uid_t uid, gid_t gid, int mode);
/* Has the commit write over the old file, which keeps its other hard links. */
void draft_keep_inode(struct draft *draft);
bool draft_add(struct draft *draft, struct bytes more, struct error *err);
bool draft_commit(struct draft *draft, struct error *err);

/* The three in one. */
bool draft_write(const char *path, struct bytes content, struct error *err);
