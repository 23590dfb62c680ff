/* The trees of the external pillar `git`. */
#pragma once

#include "fileserver/backends/git/remote.h"
#include "fileserver/root.h"

/* A tree with a top file of its own. Each is compiled apart, and the results are merged in order. */
struct git_pillar_tree {
    const char *saltenv;
    struct root *roots; /* its own, then with git_pillar_includes the others of its environment */
    struct git_pillar_tree *next;
};

struct git_pillar_source {
    const struct config *config;
    const struct value *entries; /* what ext_pillar gives under `git` */
    const char *pillarenv;       /* either may be NULL */
    const char *saltenv;
};

/*
 * `trees` becomes a chain. A masterless minion fetches first; a master uses what was last fetched. A remote
 * that has never been fetched is an error, since half a pillar must not pass for the whole.
 */
bool git_pillar_trees(struct arena *arena, const struct git_pillar_source *source,
                      struct git_pillar_tree **trees, struct error *err);

/*
 * Makes ahead of time the trees that git_pillar_trees will need of `remotes`, and leaves any fault for that
 * to find. If NONBLOCKING it makes none, and is false if there are some to make.
 */
bool git_pillar_check_out(struct arena *arena, struct git_remote *remotes,
                          const struct git_pillar_source *source, enum blocking blocking);

/* The remotes of every `git` entry in ext_pillar, as one chain. */
bool git_pillar_remotes(struct arena *arena, const struct config *config, struct git_remote **remotes,
                        struct error *err);
