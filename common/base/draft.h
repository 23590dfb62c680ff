/* A file written in pieces, which takes the place of its target only once it is whole. */
#pragma once

#include "common/base/arena.h"
#include "common/base/error.h"

struct draft;

/*
 * The new file gets the owner and mode of the one it replaces, and a symbolic link is followed. A draft that
 * is not committed by the time its arena is freed is deleted. A `durable` one survives a crash once
 * committed.
 */
struct draft *draft_start(struct arena *arena, const char *path, bool durable, struct error *err);
bool draft_add(struct draft *draft, struct bytes more, struct error *err);
bool draft_commit(struct draft *draft, struct error *err);

/* The three in one. */
bool draft_write(const char *path, struct bytes content, struct error *err);
