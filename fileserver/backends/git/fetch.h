/* Bringing a remote's copy under cachedir up to date. Only this touches the network, and no reader waits. */
#pragma once

#include "fileserver/backends/git/remote.h"

/* Two fetches of one remote take turns. */
bool git_fetch(struct git_remote *remote, struct error *err);
/* Fetches a chain of remotes. One that fails is logged, and is left as it was last fetched. */
void git_fetch_each(struct git_remote *remotes);
/* Deletes the copy. The remote then counts as never fetched. */
bool git_clear_cache(const struct git_remote *remote, struct error *err);
