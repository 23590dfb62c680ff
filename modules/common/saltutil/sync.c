#include "modules/common/saltutil/sync.h"

#include "common/registry/registry.h"
#include "common/value/print.h"
#include "modules/python/catalog.h"
#include "modules/python/sync.h"
#include "transport/client/refresh.h"

/* A module that master_tops names, or a grain that the pillar needs, may be among those yet to be fetched. */
static const struct value *partial_top(const struct call *call)
{
    struct config config = *call->host->config;
    struct host host = *call->host;
    struct value *keywords = value_map(call->arena);

    config.master_tops = value_map(call->arena);
    host.config = &config;
    map_set(keywords, "force", value_bool(true));
    return registry_call(host.functions, &host, call->arena, "state.show_top", NULL, keywords, call->err);
}

/* Syncs from the environments in which the top file gives this minion states, or else from base. */
static struct sync_request request_by_top(struct call *call)
{
    const struct config *config = call->host->config;
    const struct value *top = call_other(call, "state.show_top", NULL, NULL);
    struct sync_request request = {.adds_base_grains = !config->saltenv,
                                   .deletes_nothing = value_is(top, VALUE_LIST)};

    if (request.deletes_nothing)
        top = partial_top(call);
    if (value_is(top, VALUE_LIST))
        error_format(call->err, "The top file does not render: %s", value_str(call->arena, top));
    else if (top)
        request.saltenvs =
            top->count ? map_keys(call->arena, top) : sync_default_environments(call->arena, config);
    return request;
}

static struct value *sync_from(struct call *call, struct sync_request request)
{
    request.kind = call->function->data;
    request.whitelist = call_given(call, "extmod_whitelist");
    request.blacklist = call_given(call, "extmod_blacklist");

    struct value *fetched =
        request.saltenvs ? sync_modules(call->host, call->arena, &request, call->err) : NULL;

    return request.kind ? map_get(fetched, request.kind) : fetched;
}

struct value *saltutil_sync(struct call *call)
{
    const char *kind = call->function->data;
    const struct config *config = call->host->config;
    struct value *fetched =
        sync_from(call, call_given(call, "saltenv") ? (struct sync_request){call_names(call, "saltenv")}
                                                    : request_by_top(call));
    /*
     * Each job loads its modules again. Only grains, pillar, beacons and resources are kept in the minion's
     * memory.
     */
    bool refreshes = config->role == ROLE_MINION && call_bool(call, "refresh") &&
                     (!kind || strcmp(kind, "grains") == 0 || strcmp(kind, "pillar") == 0 ||
                      strcmp(kind, "beacons") == 0 || strcmp(kind, "resources") == 0);

    if (fetched && refreshes && !minion_refresh(config, REFRESH_GRAINS | REFRESH_PILLAR, 0, call->err))
        return NULL;
    return fetched;
}

struct value *saltutil_sync_on_master(struct call *call)
{
    return sync_from(call, (struct sync_request){call_names(call, "saltenv")});
}

struct value *saltutil_refresh_modules(struct call *call UNUSED)
{
    catalog_forget();
    return value_bool(true);
}
