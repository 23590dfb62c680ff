#include "workers/jobs/estate.h"

#include <stdlib.h>

#include "common/base/file.h"
#include "common/base/log.h"
#include "common/config/identity.h"
#include "common/format/msgpack.h"
#include "common/value/print.h"
#include "modules/minion_host.h"
#include "modules/modules.h"
#include "modules/resources/resource.h"
#include "store/resources.h"
#include "transport/io/lane.h"
#include "transport/io/timer.h"

enum {
    RETRY_SECONDS = 2,
    SURVEYED_AT_ONCE = 16,
    LONGEST_GRAINS = 90,
};

struct estate {
    struct ev_loop *loop;
    const struct config *config;
    struct ipc *link;
    struct arena *arena;
    const struct value *resources; /* {id: {type, grains}} */
    bool is_known_above;           /* a master may hold some, so an empty list is news too */
    struct arena *inputs;
    struct value *grains; /* these two are the latest, in `inputs` */
    struct value *pillar;
    struct task *survey;
    bool wants_another;
    struct timer retry;
    size_t count;
};

/* One resource, in the survey's process. */
struct sighting {
    struct host host;
    struct value *resource;
};

static const char *record_path(struct arena *arena, const struct config *config)
{
    return path_join(arena, config->cachedir, "resources");
}

static struct value *find_grains(void *context, struct arena *arena UNUSED, struct error *err)
{
    struct sighting *sighting = context;

    return resource_grains(&sighting->host, err);
}

static void on_grains(void *context, const struct value *grains, const char *failure)
{
    const struct sighting *sighting = context;

    if (grains)
        map_set(sighting->resource, "grains", value_copy(sighting->host.arena, grains));
    else
        log_error("The resource %s has no new grains: %s", map_cstring(sighting->host.resource, "id"),
                  failure);
}

/* `before` is what the last survey found of it, or NULL. Its grains stay unless new ones come. */
static void add_resource(struct value *found, struct lane *lane, const struct host *host, const char *id,
                         const struct value *before)
{
    struct arena *arena = host->arena;
    struct sighting *sighting = arena_alloc(arena, sizeof *sighting);
    struct value *name = value_copy(arena, host->resource);

    if (!identity_valid(bytes_of(id)) || map_get(found, id) || strcmp(id, host->config->id) == 0 ||
        found->count == MOST_RESOURCES) {
        log_error(
            "Leaving out the resource '%s': its id is taken or is no file name, or there are %d already", id,
            MOST_RESOURCES);
        return;
    }
    *sighting = (struct sighting){*host, MAP_PICK(arena, name, "type")};
    map_set_text(name, "id", id);
    sighting->host.resource = name;
    map_set(sighting->resource, "grains",
            value_equal(map_get(before, "type"), map_get(name, "type")) ? map_get(before, "grains")
                                                                        : value_map(arena));
    map_set(found, id, sighting->resource);
    lane_add(lane, LONGEST_GRAINS, find_grains, on_grains, sighting);
}

static struct value *former_ids(const struct estate *estate, struct arena *arena, const struct value *type)
{
    struct value *ids = value_list(arena);

    for (size_t i = 0; i < estate->resources->count; i++) {
        if (value_equal(map_get(estate->resources->entries[i].value, "type"), type))
            list_append(ids, estate->resources->entries[i].key);
    }
    return ids;
}

static struct value *survey_in_child(void *context, struct arena *arena, struct error *err)
{
    const struct estate *estate = context;
    const struct value *declared = resources_declared(estate->config, estate->pillar);
    struct value *found = value_map(arena);
    struct ev_loop *loop = loop_new();
    struct lane lane;

    lane_init(&lane, loop, SURVEYED_AT_ONCE);
    for (size_t type = 0; declared && type < declared->count; type++) {
        struct value *kind = value_map(arena);
        struct host host = {arena,          estate->config, &exec_registry,
                            estate->grains, estate->pillar, .resource = kind};

        map_set_text(kind, "type", value_str(arena, declared->entries[type].key));

        const struct value *ids = resource_discover(&host, err);

        if (!ids) {
            log_error("Cannot find the resources of the type %s, so those that were known stay: %s",
                      map_cstring(kind, "type"), err->text);
            ids = former_ids(estate, arena, map_get(kind, "type"));
        }
        for (size_t i = 0; i < ids->count; i++) {
            const char *id = value_str(arena, ids->items[i]);

            add_resource(found, &lane, &host, id, map_get(estate->resources, id));
        }
    }
    ev_run(loop, 0);
    return found;
}

static struct value *registration(struct arena *arena, const struct value *resources)
{
    struct value *load = value_map(arena);
    struct value *types = value_map(arena);
    struct value *grains = value_map(arena);

    for (size_t i = 0; i < resources->count; i++) {
        struct entry resource = resources->entries[i];
        const char *type = map_cstring(resource.value, "type");

        if (!map_get(types, type))
            map_set(types, type, value_list(arena));
        list_append(map_get(types, type), resource.key);
        map_set(grains, arena_printf(arena, "%s:%s", type, value_cstring(resource.key)),
                map_get(resource.value, "grains"));
    }
    map_set_text(load, "cmd", "_register_resources");
    map_set(load, "resources", types);
    map_set(load, "resource_grains", grains);
    return load;
}

static void on_registered(void *context, const struct value *result, const char *failure)
{
    struct estate *estate = context;

    if (!result) {
        log_debug("The resources have not reached a master yet: %s", failure);
        timer_after(&estate->retry, RETRY_SECONDS);
    } else if (value_is(result, VALUE_BOOL) && !result->boolean) {
        log_error("The master has not taken all of this minion's resources; its log says why");
    } else if (!estate->resources->count) {
        unlink(record_path(estate->arena, estate->config));
        estate->is_known_above = false;
    }
}

static void announce(void *owner)
{
    struct estate *estate = owner;
    struct arena *arena = arena_new();
    struct value *body = value_map(arena);

    map_set(body, "load", registration(arena, estate->resources));
    ipc_call(estate->link, "request", body, on_registered, estate);
    arena_free(arena);
}

static void adopt(struct estate *estate, const struct value *resources)
{
    arena_reset(estate->arena);
    estate->resources = value_copy(estate->arena, resources);
    estate->count = resources->count;
    estate->is_known_above = true;
}

static void start_survey(struct estate *estate);

static void on_surveyed(void *context, const struct value *found, const char *failure)
{
    struct estate *estate = context;
    struct arena *arena = arena_new();
    struct error err;

    estate->survey = NULL;
    if (found) {
        adopt(estate, found);
        if (!file_replace_unsynced(record_path(arena, estate->config), msgpack_pack(arena, found), 0600,
                                   &err))
            log_error("%s", err.text);
        announce(estate);
    } else {
        log_error("Keeping the old resources: %s", failure);
    }
    arena_free(arena);
    if (estate->wants_another)
        start_survey(estate);
}

static void start_survey(struct estate *estate)
{
    estate->wants_another = estate->survey != NULL;
    if (!estate->survey)
        estate->survey = task_start(estate->loop, TASK_UNLIMITED, survey_in_child, on_surveyed, estate);
}

void estate_survey(struct estate *estate, const struct value *grains, const struct value *pillar)
{
    bool has_any =
        value_truthy(resources_declared(estate->config, pillar)) || estate->is_known_above || estate->survey;

    if (!has_any || map_get(pillar, "_errors") || minion_is_masterless(estate->config))
        return;
    arena_reset(estate->inputs);
    estate->grains = value_copy(estate->inputs, grains);
    estate->pillar = value_copy(estate->inputs, pillar);
    start_survey(estate);
}

struct value *estate_matching(const struct estate *estate, struct arena *arena, const struct target *target)
{
    struct value *matched = value_map(arena);

    for (size_t i = 0; i < estate->resources->count; i++) {
        struct entry resource = estate->resources->entries[i];
        struct target_subject subject = {value_content(resource.key).data, map_get(resource.value, "grains"),
                                         NULL, map_cstring(resource.value, "type"), estate->config->id};

        if (subject.resource_type && target_matches(target, &subject))
            map_set(matched, subject.id, value_copy(arena, resource.value));
    }
    return matched;
}

struct estate *estate_new(struct worker *worker, struct ipc *link)
{
    struct estate *estate = xmalloc(sizeof *estate);
    struct bytes packed;
    struct error none;

    *estate = (struct estate){worker->loop, worker->config, link, arena_new(), .inputs = arena_new()};
    estate->resources = value_map(estate->arena);

    const struct value *recorded =
        file_read(estate->inputs, record_path(estate->inputs, estate->config), &packed, &none)
            ? msgpack_unpack(estate->inputs, packed, &none)
            : NULL;

    if (value_is(recorded, VALUE_MAP))
        adopt(estate, recorded);
    timer_init(&estate->retry, worker->loop, announce, estate);
    worker_report(worker, "resources", &estate->count);
    return estate;
}

void estate_free(struct estate *estate)
{
    task_cancel(estate->survey);
    timer_stop(&estate->retry);
    arena_free(estate->arena);
    arena_free(estate->inputs);
    free(estate);
}
