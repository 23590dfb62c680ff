/* The gitfs backend: branches and tags as environments. Each function takes a chain of remotes. */
#pragma once

#include "fileserver/backends/git/remote.h"
#include "fileserver/root.h"

/* `roots` becomes a chain, of each remote that has the environment, or was never fetched and so may. */
bool gitfs_roots(struct git_remote *remotes, struct arena *arena, const char *saltenv, enum blocking blocking,
                 struct root **roots, struct error *err);
/* Sorted. */
struct value *gitfs_environments(struct git_remote *remotes, struct arena *arena, struct error *err);
