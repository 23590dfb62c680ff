/* The runner module saltutil: fetching the master's own custom modules. */
#include "modules/common/saltutil/sync.h"

static const struct param params[] = {OPTIONAL("saltenv", PARAM_ANY, "'base'"), SYNC_LISTS, {0}};

static const struct function functions[] = {
    SYNC_ROWS(saltutil_sync_on_master, params),
    SYNC_ROW("runners", saltutil_sync_on_master, params),
    {0},
};

const struct module runner_saltutil = {"saltutil", functions};
