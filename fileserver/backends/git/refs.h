/* The branches and tags of a remote's last fetch, from a file that each fetch replaces. No git is run. */
#pragma once

#include "fileserver/backends/git/remote.h"

/* Within the remote's directory. A remote counts as fetched while it exists. */
#define GIT_REFS "refs"

/* {ref: id}, from lines of "ID REF". */
NEVER_NULL struct value *git_parse_refs(struct arena *arena, struct bytes text);
/* Brings remote->refs up to the last fetch. False if there has been none. */
bool git_load_refs(struct git_remote *remote);
/* The same, where there must have been one. */
bool git_need_refs(struct git_remote *remote, struct error *err);

/* The name of a branch or a tag in `ref`, if the remote's ref_types allow that kind; otherwise NULL. */
const char *git_short_name(const struct git_remote *remote, const char *ref);
/* The id that the "branch" or "tag" of that name stands at, or NULL. */
const char *git_ref_id(const struct git_remote *remote, struct arena *arena, const char *type,
                       const char *name);
