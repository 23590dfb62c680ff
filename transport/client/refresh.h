/*
 * Has this machine's running minion reload its grains or pillar, as for saltutil.refresh_grains and
 * refresh_pillar.
 */
#pragma once

#include "common/config/config.h"

enum refresh_scope {
    REFRESH_GRAINS = 1 << 0,
    REFRESH_PILLAR = 1 << 1,
    REFRESH_GRAINS_FILE = 1 << 2, /* the other grains are gathered too, but not waited for */
};

/*
 * Jobs that start after this returns see the new grains; with `wait` seconds to wait for it, the new
 * pillar too.
 * With no minion running there is nothing to refresh, which is a success.
 */
bool minion_refresh(const struct config *config, unsigned scope, double wait, struct error *err);
