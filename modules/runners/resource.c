/* The runner module resource: the resources that minions have registered. */
#include "common/registry/module.h"
#include "store/resources.h"
#include "transport/client/job.h"

static struct value *all_resources(struct call *call)
{
    return resources_matching(call->arena, call->host->config, NULL, call->err);
}

static struct value *resource_list(struct call *call)
{
    struct value *all = all_resources(call);

    for (size_t i = 0; all && i < all->count; i++)
        map_remove(all->entries[i].value, "grains");
    return all;
}

static struct value *resource_list_grains(struct call *call)
{
    const struct value *all = all_resources(call);
    struct value *summaries = all ? value_map(call->arena) : NULL;

    for (size_t i = 0; all && i < all->count; i++) {
        const struct value *resource = all->entries[i].value;
        struct value *keys = map_keys(call->arena, map_get(resource, "grains"));
        struct value *summary = value_map(call->arena);

        list_sort(keys);
        map_set(summary, "grain_keys", keys);
        map_set_int(summary, "grain_count", keys->count);
        map_set(summaries,
                arena_printf(call->arena, "%s:%s", map_cstring(resource, "type"),
                             value_cstring(all->entries[i].key)),
                summary);
    }
    return summaries;
}

static struct value *resource_show_grains(struct call *call)
{
    const struct value *all = all_resources(call);
    const struct value *resource = map_get(all, call_cstring(call, "id"));

    if (!all)
        return NULL;
    return value_is_text(map_get(resource, "type"), call_cstring(call, "type")) ? map_get(resource, "grains")
                                                                                : value_null();
}

static struct value *resource_refresh(struct call *call)
{
    const struct config *config = call->host->config;
    struct job_order order = {call_value(call, "minion"), "list",
                              value_text(call->arena, "saltutil.refresh_resources"), value_list(call->arena),
                              .timeout = config->timeout};
    const struct value *answers = job_run_for_retcode(call->arena, config, &order, &call->retcode, call->err);

    return answers ? value_bool(answers->count != 0) : NULL;
}

static const struct function functions[] = {
    {"list", resource_list, NO_PARAMS, "Return each resource's type, and the minion that manages it."},
    {"list_grains", resource_list_grains, NO_PARAMS,
     "Return the names of each resource's grains, by TYPE:ID."},
    {"refresh", resource_refresh, PARAMS(REQUIRED("minion", PARAM_CSTRING)),
     "Have a minion look for its resources again, and say whether it answered."},
    {"show_grains", resource_show_grains,
     PARAMS(REQUIRED("type", PARAM_CSTRING), REQUIRED("id", PARAM_CSTRING)),
     "Return a resource's grains, or None."},
    {0},
};

const struct module runner_resource = {"resource", functions};
