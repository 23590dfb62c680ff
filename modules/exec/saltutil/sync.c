#include "modules/exec/saltutil/sync.h"

#include "common/registry/registry.h"
#include "common/value/print.h"
#include "modules/python/catalog.h"
#include "modules/python/sync.h"
#include "transport/client/refresh.h"

/* A module that master_tops names may be among those that are yet to be fetched. */
static const struct value *top_without_master_tops(const struct call *call)
{
    struct config config = *call->host->config;
    struct host host = *call->host;

    config.master_tops = value_map(call->arena);
    host.config = &config;
    return registry_call(host.functions, &host, call->arena, "state.show_top", NULL, NULL, call->err);
}

/* Those in which the top file gives this minion states, or else base. */
static const struct value *own_environments(struct call *call)
{
    const struct value *top = call_other(call, "state.show_top", NULL, NULL);

    if (value_is(top, VALUE_LIST) && call->host->config->master_tops->count)
        top = top_without_master_tops(call);
    if (value_is(top, VALUE_LIST))
        return call_fail(call, "Unable to render top file(s): %s", value_str(call->arena, top));
    if (!top || top->count)
        return top ? map_keys(call->arena, top) : NULL;

    const char *fixed = call->host->config->saltenv;

    return list_split(call->arena, bytes_of(fixed ? fixed : "base"), BYTES(","));
}

static struct value *sync_from(struct call *call, const struct value *saltenvs)
{
    struct sync_order order = {saltenvs, call->function->data, call_given(call, "extmod_whitelist"),
                               call_given(call, "extmod_blacklist")};
    struct value *fetched = saltenvs ? sync_modules(call->host, call->arena, &order, call->err) : NULL;

    return order.kind ? map_get(fetched, order.kind) : fetched;
}

struct value *saltutil_sync(struct call *call)
{
    const char *kind = call->function->data;
    const struct config *config = call->host->config;
    struct value *fetched =
        sync_from(call, call_given(call, "saltenv") ? call_names(call, "saltenv") : own_environments(call));
    /* Each job loads its modules afresh. Only grains, pillar, beacons and resources are kept in the minion's
     * memory. */
    bool refreshes = config->role == ROLE_MINION && call_bool(call, "refresh") &&
                     (!kind || strcmp(kind, "grains") == 0 || strcmp(kind, "pillar") == 0 ||
                      strcmp(kind, "beacons") == 0 || strcmp(kind, "resources") == 0);

    if (fetched && refreshes && !minion_refresh(config, REFRESH_GRAINS | REFRESH_PILLAR, 0, call->err))
        return NULL;
    return fetched;
}

struct value *saltutil_sync_on_master(struct call *call)
{
    return sync_from(call, call_names(call, "saltenv"));
}

struct value *saltutil_refresh_modules(struct call *call UNUSED)
{
    catalog_forget();
    return value_bool(true);
}
