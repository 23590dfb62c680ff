#include "workers/jobs/managed_resources.h"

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
#include "transport/io/task_queue.h"
#include "transport/io/timer.h"
#include "transport/rpc/link.h"

enum {
    RETRY_SECONDS = 2,
    DISCOVERED_AT_ONCE = 16,
    LONGEST_GRAINS = 90,
};

struct managed_resources {
    struct ev_loop *loop;
    const struct config *config;
    struct ipc *link;
    struct arena *arena;
    const struct value *resources; /* {id: {type, grains}} */
    bool is_known_above;           /* a master may hold some, so an empty list must be sent too */
    struct arena *inputs;
    struct value *grains; /* these two are the latest, in `inputs` */
    struct value *pillar;
    struct task *discovery;
    bool wants_another;
    struct timer retry;
    size_t count;
};

/* One resource, in the discovery's process. */
struct resource_probe {
    struct host host;
    struct value *resource;
};

static const char *record_path(struct arena *arena, const struct config *config)
{
    return path_join(arena, config->cachedir, "resources");
}

static struct value *find_grains(void *context, struct arena *arena UNUSED, struct error *err)
{
    struct resource_probe *probe = context;

    return resource_grains(&probe->host, err);
}

static void on_grains(void *context, const struct value *grains, const char *failure)
{
    const struct resource_probe *probe = context;

    if (grains)
        map_set(probe->resource, "grains", value_copy(probe->host.arena, grains));
    else
        log_error("The resource %s has no new grains: %s", map_cstring(probe->host.resource, "id"), failure);
}

/* `before` is what the last discovery found of it, or NULL. Its grains stay unless new ones come. */
static void add_resource(struct value *found, struct task_queue *task_queue, const struct host *host,
                         const char *id, const struct value *before)
{
    struct arena *arena = host->arena;
    struct resource_probe *probe = arena_alloc(arena, sizeof *probe);
    struct value *name = value_copy(arena, host->resource);

    if (!identity_valid(bytes_of(id)) || map_get(found, id) || strcmp(id, host->config->id) == 0 ||
        found->count == MOST_RESOURCES) {
        log_error(
            "Leaving out the resource '%s': its id is taken or is no file name, or there are %d already", id,
            MOST_RESOURCES);
        return;
    }
    *probe = (struct resource_probe){*host, MAP_PICK(arena, name, "type")};
    map_set_text(name, "id", id);
    probe->host.resource = name;
    map_set(probe->resource, "grains",
            value_equal(map_get(before, "type"), map_get(name, "type")) ? map_get(before, "grains")
                                                                        : value_map(arena));
    map_set(found, id, probe->resource);
    task_queue_add(task_queue, LONGEST_GRAINS, find_grains, on_grains, probe);
}

static struct value *former_ids(const struct managed_resources *managed, struct arena *arena,
                                const struct value *type)
{
    struct value *ids = value_list(arena);

    for (size_t i = 0; i < managed->resources->count; i++) {
        if (value_equal(map_get(managed->resources->entries[i].value, "type"), type))
            list_append(ids, managed->resources->entries[i].key);
    }
    return ids;
}

static struct value *discover_in_child(void *context, struct arena *arena, struct error *err)
{
    const struct managed_resources *managed = context;
    const struct value *declared = resources_declared(managed->config, managed->pillar);
    struct value *found = value_map(arena);
    struct ev_loop *loop = loop_new();
    struct task_queue task_queue;

    task_queue_init(&task_queue, loop, DISCOVERED_AT_ONCE);
    for (size_t type = 0; declared && type < declared->count; type++) {
        struct value *kind = value_map(arena);
        struct host host = host_init((struct host_spec){.arena = arena,
                                                        .config = managed->config,
                                                        .functions = &exec_registry,
                                                        .grains = managed->grains,
                                                        .pillar = managed->pillar,
                                                        .resource = kind});

        map_set_text(kind, "type", value_str(arena, declared->entries[type].key));

        const struct value *ids = resource_discover(&host, err);

        if (!ids) {
            log_error("Cannot find the resources of the type %s, so those that were known stay: %s",
                      map_cstring(kind, "type"), err->text);
            ids = former_ids(managed, arena, map_get(kind, "type"));
        }
        for (size_t i = 0; i < ids->count; i++) {
            const char *id = value_str(arena, ids->items[i]);

            add_resource(found, &task_queue, &host, id, map_get(managed->resources, id));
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
    struct managed_resources *managed = context;

    if (!result) {
        log_debug("The resources have not reached a master yet: %s", failure);
        timer_after(&managed->retry, RETRY_SECONDS);
    } else if (value_is(result, VALUE_BOOL) && !result->boolean) {
        log_error("The master has not taken all of this minion's resources; its log says why");
    } else if (!managed->resources->count) {
        unlink(record_path(managed->arena, managed->config));
        managed->is_known_above = false;
    }
}

static void announce(void *owner)
{
    struct managed_resources *managed = owner;
    struct arena *arena = arena_new();
    struct link_request request = {.load = registration(arena, managed->resources)};

    link_request_send(managed->link, &request, on_registered, managed);
    arena_free(arena);
}

static void adopt(struct managed_resources *managed, const struct value *resources)
{
    arena_reset(managed->arena);
    managed->resources = value_copy(managed->arena, resources);
    managed->count = resources->count;
    managed->is_known_above = true;
}

static void start_discovery(struct managed_resources *managed);

static void on_discovered(void *context, const struct value *found, const char *failure)
{
    struct managed_resources *managed = context;
    struct arena *arena = arena_new();
    struct error err;

    managed->discovery = NULL;
    if (found) {
        adopt(managed, found);
        if (!file_replace_unsynced(record_path(arena, managed->config), msgpack_pack(arena, found), 0600,
                                   &err))
            log_error("%s", err.text);
        announce(managed);
    } else {
        log_error("Keeping the old resources: %s", failure);
    }
    arena_free(arena);
    if (managed->wants_another)
        start_discovery(managed);
}

static void start_discovery(struct managed_resources *managed)
{
    managed->wants_another = managed->discovery != NULL;
    if (!managed->discovery)
        managed->discovery =
            task_start(managed->loop, TASK_UNLIMITED, discover_in_child, on_discovered, managed);
}

void managed_resources_discover(struct managed_resources *managed, const struct value *grains,
                                const struct value *pillar)
{
    bool has_any = value_truthy(resources_declared(managed->config, pillar)) || managed->is_known_above ||
                   managed->discovery;

    if (!has_any || map_get(pillar, "_errors") || minion_is_masterless(managed->config))
        return;
    arena_reset(managed->inputs);
    managed->grains = value_copy(managed->inputs, grains);
    managed->pillar = value_copy(managed->inputs, pillar);
    start_discovery(managed);
}

struct value *managed_resources_matching(const struct managed_resources *managed, struct arena *arena,
                                         const struct target *target)
{
    struct value *matched = value_map(arena);

    for (size_t i = 0; i < managed->resources->count; i++) {
        struct entry resource = managed->resources->entries[i];
        struct target_subject subject = {value_content(resource.key).data, map_get(resource.value, "grains"),
                                         NULL, map_cstring(resource.value, "type"), managed->config->id};

        if (subject.resource_type && target_matches(target, &subject))
            map_set(matched, subject.id, value_copy(arena, resource.value));
    }
    return matched;
}

struct managed_resources *managed_resources_new(struct worker *worker, struct ipc *link)
{
    struct managed_resources *managed = xmalloc(sizeof *managed);
    struct bytes packed;
    struct error none;

    *managed =
        (struct managed_resources){worker->loop, worker->config, link, arena_new(), .inputs = arena_new()};
    managed->resources = value_map(managed->arena);

    const struct value *recorded =
        file_read(managed->inputs, record_path(managed->inputs, managed->config), &packed, &none)
            ? msgpack_unpack(managed->inputs, packed, &none)
            : NULL;

    if (value_is(recorded, VALUE_MAP))
        adopt(managed, recorded);
    timer_init(&managed->retry, worker->loop, announce, managed);
    worker_report(worker, "resources", &managed->count);
    return managed;
}

void managed_resources_free(struct managed_resources *managed)
{
    task_cancel(managed->discovery);
    timer_stop(&managed->retry);
    arena_free(managed->arena);
    arena_free(managed->inputs);
    free(managed);
}
