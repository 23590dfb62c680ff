/* The resource type `dummy`, which manages nothing: it is for trying out targets. */
#include "modules/resources/resource.h"

static struct value *discover(struct host *host, struct error *err UNUSED)
{
    struct value *ids = map_get(resource_settings(host), "resource_ids");

    return ids ? ids : value_null();
}

static struct value *grains_of(struct host *host, struct error *err UNUSED)
{
    struct value *grains = value_map(host->arena);

    map_set_text(grains, "dummy_grain_1", "one");
    map_set_text(grains, "dummy_grain_2", "two");
    map_set_text(grains, "dummy_grain_3", "three");
    map_set(grains, "resource_id", map_get(host->resource, "id"));
    return grains;
}

static struct value *ping(struct call *call UNUSED)
{
    return value_bool(true);
}

static const struct module test = {"test",
                                   (const struct function[]){{"ping", ping, NO_PARAMS, "Return True."}, {0}}};

const struct resource_type resource_dummy = {
    "dummy", discover, grains_of, {(const struct module *const[]){&test, NULL}}};
