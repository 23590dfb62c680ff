/*
 * A remote's copy under cachedir: a bare repository, a file that lists its refs, and a plain folder for each
 * commit in use. Only fetching touches the network, and a reader never waits for it.
 */
#pragma once

#include "store/files/git/remote.h"

/* Two fetches of one remote take turns. */
bool git_fetch(struct git_remote *remote, struct error *err);
/* Fetches a chain of remotes. One that fails is logged, and is left as it was last fetched. */
void git_fetch_each(struct git_remote *remotes);

/* Brings remote->refs up to the last fetch. False if there has been none. */
bool git_load_refs(struct git_remote *remote);
/* The same, where there must have been one. */
bool git_need_refs(struct git_remote *remote, struct error *err);
/* The name of a branch or a tag in `ref`, if the remote's ref_types allow that kind; otherwise NULL. */
const char *git_short_name(const struct git_remote *remote, const char *ref);

/*
 * Fails if the remote has lost what it once had: the branch or tag `name`, or the directory `root` in it.
 * `tree` is what git_tree gave.
 */
bool git_check_not_gone(const struct git_remote *remote, const char *name, const char *root, const char *tree,
                        struct error *err);

/* Whether `name` looks like a commit's id, and the remote's ref_types allow those. */
bool git_may_be_commit(const struct git_remote *remote, const char *name);

/* Sets `folder` to the files of a branch, tag or commit, or else of the remote's fallback, or else to NULL.
 */
bool git_tree(struct git_remote *remote, struct arena *arena, const char *name, const char **folder,
              struct error *err);
