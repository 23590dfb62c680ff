/*
 * saltutil.sync_*: fetching custom modules from _modules and the like in the file roots, into
 * extension_modules.
 */
#pragma once

#include "common/registry/custom.h"

struct sync_request {
    const struct value *saltenvs; /* a list. Where two have a file, the later wins */
    const char *kind;             /* as module_kinds names it, or NULL for all */
    /* Each is a map by kind, or a list or text of names for every kind; or NULL for the option. */
    const struct value *whitelist;
    const struct value *blacklist;
    bool adds_base_grains; /* since it takes the grains to tell which environments a minion is in */
    bool deletes_nothing;  /* since `saltenvs` may lack some */
};

/* Whether custom grains have never been synced here, so that it is not known if there are any. */
bool sync_lacks_grains(const struct config *config);
/* For a minion that the top file puts in no environment. */
NEVER_NULL struct value *sync_default_environments(struct arena *arena, const struct config *config);

/* Returns {kind: ["kind.name", …]} of what was fetched. If custom grains change, the host's follow. */
struct value *sync_modules(struct host *host, struct arena *arena, const struct sync_request *request,
                           struct error *err);
