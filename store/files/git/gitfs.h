/* The gitfs backend: branches and tags as environments. Each function takes a chain of remotes. */
#pragma once

#include "store/files/git/remote.h"
#include "store/files/root.h"

/* `roots` becomes a chain, of each remote that has the environment, or was never fetched and so may. */
bool gitfs_roots(struct git_remote *remotes, struct arena *arena, const char *saltenv, enum blocking blocking,
                 struct root **roots, struct error *err);
/* Sorted. */
struct value *gitfs_environments(struct git_remote *remotes, struct arena *arena, struct error *err);
