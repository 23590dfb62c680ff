/*
 * The state module saltutil: fetching custom modules in the midst of a run, through the execution function
 * of the same name.
 */
#include "modules/common/saltutil/sync.h"
#include "modules/states/common/report.h"

/* The row's `data` names the kind of module; without one, all are fetched. */
static struct value *sync_state(struct call *call)
{
    const char *kind = call->function->data;
    const char *function = arena_printf(call->arena, "saltutil.%s", call->function->name);
    struct value *keywords = call_value(call, "kwargs");
    struct value *changes = value_map(call->arena);

    if (call_is_test(call))
        return state_pending(call, "%s would have been run", function);

    const struct value *fetched = call_other(call, function, NULL, keywords);

    if (!fetched)
        return NULL;
    if (kind && value_truthy(fetched))
        map_set(changes, kind, fetched);
    for (size_t i = 0; !kind && i < fetched->count; i++) {
        if (value_truthy(fetched->entries[i].value))
            map_put(changes, fetched->entries[i].key, fetched->entries[i].value);
    }
    if (!changes->count)
        return state_good(call, "No updates to sync");
    return state_changes(kind ? state_good(call, "Updated %s.", kind) : state_good(call, "Sync performed"),
                         changes);
}

static const struct param params[] = {STATE_NAME, KWARGS("kwargs"), {0}};

static const struct function functions[] = {
    SYNC_ROWS(sync_state, params),
    SYNC_ROW("beacons", sync_state, params),
    SYNC_ROW("resources", sync_state, params),
    {0},
};

const struct module state_saltutil = {"saltutil", functions};
