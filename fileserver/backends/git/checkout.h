/*
 * Checkouts: a plain directory of files for each commit in use. It is made once, for all processes, and
 * appears whole.
 */
#pragma once

#include "fileserver/backends/git/remote.h"
#include "fileserver/root.h"

/*
 * Sets `dir` to the files of a branch, tag or commit, or else of the remote's fallback, or else to NULL.
 * It goes by remote->refs, which the caller has loaded. If NONBLOCKING, it fails with EWOULDBLOCK rather than
 * run git or wait for another process that does.
 */
bool git_tree(const struct git_remote *remote, struct arena *arena, const char *name, enum blocking blocking,
              const char **dir, struct error *err);

/*
 * Fails if the remote has lost what it once had: the branch or tag `name`, or the directory `root` in it.
 * `tree` is what git_tree gave.
 */
bool git_check_not_gone(const struct git_remote *remote, const char *name, const char *root, const char *tree,
                        struct error *err);

/* The functions below need the lock on the remote's directory. `commits` is {ref: id}, as just fetched. */

/* A branch that was in use gets its new tree now, so that no request waits for it. */
bool git_follow_branches(const struct git_remote *remote, struct arena *arena, const struct value *commits,
                         struct error *err);
/* Removes what killed processes left, and the trees that no ref stands at and no one has used of late. */
bool git_prune_trees(const struct git_remote *remote, struct arena *arena, const struct value *commits,
                     struct error *err);
bool git_remove_trees(const struct git_remote *remote, struct arena *arena, struct error *err);
