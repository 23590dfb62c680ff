#include "modules/python/services.h"

#include "common/base/log.h"
#include "common/format/arguments.h"
#include "modules/modules.h"
#include "transport/client/publish.h"
#include "transport/ipc/endpoint.h"
#include "transport/ipc/event.h"

static const char *text_in(const struct value *body, const char *key)
{
    return value_content(map_get(body, key)).data;
}

/* Python has looked among its own modules already. */
static struct registry built_in_of(const struct value *body)
{
    static const struct module *const none[] = {NULL};
    static const struct {
        const char *kind;
        const struct registry *registry;
    } rows[] = {
        {"modules", &exec_registry},
        {"runners", &runner_registry},
        {"states", &state_registry},
        {"wheel", &wheel_registry},
    };

    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (strcmp(rows[i].kind, text_in(body, "kind")) == 0)
            return registry_built_in(rows[i].registry);
    }
    return (struct registry){none};
}

static struct value *serve_built_in(struct host *host, struct arena *arena, const struct value *body,
                                    struct error *err UNUSED)
{
    struct registry registry = built_in_of(body);
    const char *name = text_in(body, "name");

    if (registry_find(&registry, host, name))
        return value_int(arena, BUILT_IN_FUNCTION);

    const char *module = arena_copy(arena, (struct bytes){name, strcspn(name, ".")});

    return value_int(arena,
                     registry_has_module(&registry, host, module) ? BUILT_IN_MODULE : BUILT_IN_NOTHING);
}

static struct value *serve_names(struct host *host, struct arena *arena, const struct value *body,
                                 struct error *err UNUSED)
{
    struct registry registry = built_in_of(body);

    return registry_names(&registry, host, arena);
}

static struct value *serve_call(struct host *host, struct arena *arena, const struct value *body,
                                struct error *err)
{
    struct registry registry = built_in_of(body);
    const struct value *value = registry_call(&registry, host, arena, text_in(body, "name"),
                                              map_get(body, "args"), map_get(body, "kwargs"), err);
    struct value *end = value_map(arena);

    if (!value)
        return NULL;
    map_set(end, "value", value);
    map_set_int(end, "retcode", host->retcode);
    return end;
}

static struct value *serve_publish(struct host *host, struct arena *arena, const struct value *body,
                                   struct error *err)
{
    const struct value *args = map_get(body, "arg");
    const struct value *kwargs = map_get(body, "kwarg");

    if (host->config->role != ROLE_MASTER || !value_is(args, VALUE_LIST)) {
        error_format(err, "a job is published on a master, with a list as its arguments");
        return NULL;
    }

    struct job_order order = {
        map_get(body, "tgt"),
        text_in(body, "tgt_type"),
        map_get(body, "fun"),
        arguments_join(arena, args, value_is(kwargs, VALUE_MAP) ? kwargs : value_map(arena)),
        .returner = text_in(body, "ret"),
        .timeout = host->config->timeout};
    const struct value *answer = master_publish(arena, host->config, &order, err);

    if (!answer)
        return NULL;
    return value_truthy(map_get(answer, "minions")) ? map_get(answer, "jid") : value_null();
}

static struct value *serve_fire(struct host *host, struct arena *arena UNUSED, const struct value *body,
                                struct error *err)
{
    return event_fire(host->config, text_in(body, "tag"), map_get(body, "data"), err) ? value_null() : NULL;
}

static struct value *serve_bus_path(struct host *host, struct arena *arena, const struct value *body UNUSED,
                                    struct error *err UNUSED)
{
    return value_text(arena, endpoint_path(arena, host->config, ENDPOINT_EVENT_PUB));
}

static struct value *serve_log(struct host *host UNUSED, struct arena *arena UNUSED, const struct value *body,
                               struct error *err)
{
    enum log_level level;

    if (!log_level_parse(text_in(body, "level"), &level, err))
        return NULL;

    struct log_site site = {text_in(body, "file"), (int)value_whole(map_get(body, "line"), 0),
                            text_in(body, "function"), text_in(body, "logger")};

    log_write_from(&site, level, "%s", text_in(body, "text"));
    return value_null();
}

const struct python_service_row python_services[] = {
    {"built_in", serve_built_in}, {"names", serve_names},
    {"call", serve_call, true},   {"publish", serve_publish, true},
    {"fire", serve_fire},         {"bus_path", serve_bus_path},
    {"log", serve_log},           {0},
};

const struct python_service_row *python_service_named(const char *name)
{
    const struct python_service_row *row = python_services;

    while (row->name && strcmp(row->name, name) != 0)
        row++;
    return row->name ? row : NULL;
}
