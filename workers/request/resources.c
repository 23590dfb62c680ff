/* _register_resources: a minion's list of the resources that it manages. */
#include "store/resources.h"
#include "common/base/log.h"
#include "common/config/identity.h"
#include "common/value/print.h"
#include "transport/rpc/store.h"
#include "workers/request/table.h"

static bool add_resource(const struct request *request, struct value *resources, const struct value *type,
                         const struct value *id, struct error *err)
{
    struct arena *arena = request->arena;
    const char *name = value_str(arena, id);
    const struct value *grains = map_get(map_get(request->load, "resource_grains"),
                                         arena_printf(arena, "%s:%s", value_str(arena, type), name));
    struct value *resource = value_map(arena);

    if (!identity_valid(bytes_of(name)) || !value_cstring(type))
        return error_set(err, "'%.200s' cannot be a resource's id, or its type is not text", name);
    map_set(resource, "type", type);
    map_set(resource, "grains", value_is(grains, VALUE_MAP) ? grains : value_map(arena));
    map_set(resources, name, resource);
    return resources->count <= MOST_RESOURCES ||
           error_set(err, "a minion may have %d resources", MOST_RESOURCES);
}

/* From {type: [id]}. */
static struct value *read_resources(const struct request *request, struct error *err)
{
    const struct value *types = map_get(request->load, "resources");
    struct value *resources = value_map(request->arena);

    for (size_t type = 0; !value_is_none(types) && type < types->count; type++) {
        const struct value *ids = types->entries[type].value;

        for (size_t i = 0; ids->type == VALUE_LIST && i < ids->count; i++) {
            if (!add_resource(request, resources, types->entries[type].key, ids->items[i], err))
                return NULL;
        }
    }
    return resources;
}

static void on_saved(void *context, const struct value *refused, const char *failure)
{
    struct request *request = context;

    if (!refused) {
        request_retry(request, request->handler->store, "resources were not stored: %s", failure);
        return;
    }
    if (value_truthy(refused))
        log_warning("%s claims the resources %.500s, which stay another minion's", request_sender(request),
                    value_repr(request->arena, refused));
    request_answer(request, value_bool(!value_truthy(refused)));
}

/* Every Salt 3008 minion sends one as it starts, with or without resources. */
static void serve_register_resources(struct request *request)
{
    struct error err;
    const struct value *resources = read_resources(request, &err);

    if (!resources) {
        log_error("Dropped the resources of %s: %s", request_sender(request), err.text);
        request->handler->refused++;
        request_answer(request, value_bool(false));
        return;
    }
    store_save_resources_send(request->handler->store,
                              &(struct store_save_resources){.id = request->id, .resources = resources},
                              on_saved, request);
}

const struct request_kind resource_requests[] = {
    {"_register_resources", SENDER_MINION, serve_register_resources,
     FIELDS(TAKES("resources", FIELD_MAP), TAKES("resource_grains", FIELD_MAP))},
    {0},
};
