#include "modules/resources/resource.h"

#include "common/registry/limits.h"
#include "modules/python/module_dirs.h"

static const struct resource_type *const types[] = {&resource_dummy, &resource_ssh};

/*
 * The minion's functions that a resource may call. Any other would act on the managing minion, while its
 * caller expected the resource.
 */
static const char *const minion_functions[] = {"grains.equals",     "grains.get",   "grains.has_value",
                                               "grains.item",       "grains.items", "grains.ls",
                                               "saltutil.find_job", "test.arg",     "test.echo"};

const struct value *resources_declared(const struct config *config, const struct value *pillar)
{
    const struct value *declared =
        map_get(pillar, config->resource_pillar_key ? config->resource_pillar_key : "resources");

    return value_is(declared, VALUE_MAP) ? declared : NULL;
}

static const char *type_name(const struct host *host)
{
    return map_cstring(host->resource, "type");
}

const struct value *resource_settings(const struct host *host)
{
    return map_get(resources_declared(host->config, host->pillar), type_name(host));
}

/* NULL for a type in Python, which also overrides a built-in type of its name. */
static const struct resource_type *built_in_type(const struct host *host)
{
    if (map_get(module_dirs_files(host->arena, host->config, CUSTOM_RESOURCES, ".py"), type_name(host)))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (strcmp(types[i]->name, type_name(host)) == 0)
            return types[i];
    }
    return NULL;
}

static struct value *call_custom(struct host *host, const char *hook, const struct value *args,
                                 struct error *err)
{
    struct registry custom = registry_custom(host, CUSTOM_RESOURCES);

    return registry_call(&custom, host, host->arena,
                         arena_printf(host->arena, "%s.%s", type_name(host), hook), args, NULL, err);
}

struct value *resource_discover(struct host *host, struct error *err)
{
    const struct resource_type *type = built_in_type(host);
    struct value *args = value_list(host->arena);

    list_append(args, value_null()); /* Python puts its __opts__ there */

    struct value *ids = type ? type->discover(host, err) : call_custom(host, "discover", args, err);

    if (value_is(ids, VALUE_NULL))
        return value_list(host->arena);
    return !ids || ids->type == VALUE_LIST || error_set(err, "its ids are not a list") ? ids : NULL;
}

struct value *resource_grains(struct host *host, struct error *err)
{
    const struct resource_type *type = built_in_type(host);
    struct registry custom = registry_custom(host, CUSTOM_RESOURCES);

    if (!type && !registry_find(&custom, host, arena_printf(host->arena, "%s.grains", type_name(host))))
        return value_map(host->arena);

    struct value *grains = type ? type->grains(host, err) : call_custom(host, "grains", NULL, err);

    return !grains || grains->type == VALUE_MAP || error_set(err, "its grains are not a map") ? grains : NULL;
}

struct outcome resource_run(struct host *host, const char *name, const struct value *arguments)
{
    const struct resource_type *type = built_in_type(host);
    struct registry own = type ? type->functions : registry_custom(host, CUSTOM_RESOURCES);
    struct registry minions = registry_built_in(host->functions);
    const char *own_name = type ? name : arena_printf(host->arena, "%s/%s", type_name(host), name);
    struct error err;

    if (!limits_admit(host, name, &err))
        return (struct outcome){OUTCOME_UNKNOWN_FUNCTION, value_text(host->arena, err.text), .retcode = 1};
    if (registry_find(&own, host, own_name))
        return registry_run(&own, host, host->arena, own_name, arguments);
    for (size_t i = 0; i < COUNT_OF(minion_functions); i++) {
        if (strcmp(minion_functions[i], name) == 0)
            return registry_run(&minions, host, host->arena, name, arguments);
    }
    return (struct outcome){OUTCOME_UNKNOWN_FUNCTION,
                            value_printf(host->arena, "'%s' is not available on a resource of the type %s.",
                                         name, type_name(host)),
                            .retcode = 1};
}
