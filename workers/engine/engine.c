#include "workers/engine/engine.h"

#include "common/registry/bind.h"
#include "common/registry/registry.h"
#include "modules/minion_host.h"
#include "modules/python/module_dirs.h"
#include "transport/io/timer.h"
#include "transport/ipc/event.h"
#include "workers/common/bus_losses.h"
#include "workers/common/outbox.h"
#include "workers/workers.h"

static const double PILLAR_TIMEOUT = 5;
static const double RECONNECT_SECONDS = 0.05;

struct running_engine {
    struct engine engine; /* first, so that one pointer serves for both */
    const struct engine_kind *kind;
    void *state; /* NULL until it has started */
    struct timer delayed_start;

    struct event_sender *sender;
    struct outbox *outbox; /* on a minion that has a master */
    struct event_listener *listener;
    struct timer reconnect;
    struct bus_losses losses;
    engine_heard *heard;
    void *listening_owner;
};

static struct running_engine *running_of(struct engine *engine)
{
    return (struct running_engine *)engine;
}

static void on_event(void *owner, struct bytes tag, struct bytes data)
{
    const struct running_engine *running = owner;
    struct arena *arena = arena_new();

    running->heard(running->listening_owner, arena_copy(arena, tag), data);
    arena_free(arena);
}

static void on_bus_closed(void *owner, const char *why)
{
    struct running_engine *running = owner;

    bus_losses_note(&running->losses, why);
    event_listener_free(running->listener);
    running->listener = NULL;
    timer_after(&running->reconnect, RECONNECT_SECONDS);
}

static void connect_to_bus(void *owner)
{
    static const struct event_listener_events events = {on_event, on_bus_closed};
    struct running_engine *running = owner;
    struct worker *worker = running->engine.worker;
    struct error err;

    running->listener = event_listener_new(worker->loop, worker->config, &events, running, &err);
    if (!running->listener)
        worker_fail(worker, err.text);
}

void engine_listen(struct engine *engine, engine_heard *heard, void *owner)
{
    struct running_engine *running = running_of(engine);

    running->heard = heard;
    running->listening_owner = owner;
    bus_losses_report(&running->losses, engine->worker);
    connect_to_bus(running);
}

/* On the bus an empty line ends the tag, so whoever chose one could forge the data. */
static bool check_event(const char *tag, const struct value *data, struct error *err)
{
    if (!*tag || strchr(tag, '\n'))
        return error_set(err, "an event's tag must be one line of text");
    return value_is(data, VALUE_MAP) || error_set(err, "an event's data must be a map");
}

bool engine_fire(struct engine *engine, const char *tag, const struct value *data, struct error *err)
{
    if (!check_event(tag, data, err))
        return false;
    event_send(running_of(engine)->sender, tag, data);
    return true;
}

bool engine_send(struct engine *engine, const char *tag, const struct value *data, struct error *err)
{
    if (!running_of(engine)->outbox)
        return engine_fire(engine, tag, data, err);
    if (!check_event(tag, data, err))
        return false;

    struct arena *arena = arena_new();
    struct value *events = value_list(arena);
    struct value *event = value_map(arena);
    struct value *wrapped = value_map(arena);

    map_set_text(wrapped, "id", engine->worker->config->id);
    map_set_text(wrapped, "cmd", "_minion_event");
    map_set(wrapped, "pretag", value_null());
    map_set_text(wrapped, "tag", tag);
    map_set(wrapped, "data", data);
    map_set_text(event, "tag", tag);
    map_set(event, "data", wrapped);
    list_append(events, event);
    outbox_add(running_of(engine)->outbox, events);
    arena_free(arena);
    return true;
}

static const char *file_of(struct arena *arena, const struct config *config, const char *module,
                           const char *suffix)
{
    return map_cstring(module_dirs_files(arena, config, CUSTOM_ENGINES, suffix), module);
}

/* A Python file may go by another name than its own, which only Python can tell. */
static const struct engine_kind *choose_kind(struct arena *arena, const struct config *config,
                                             const char *module, struct error *err)
{
    static const struct engine_kind *const built_in[] = {&engine_reactor, &engine_script, &engine_test,
                                                         &engine_webhook};

    if (file_of(arena, config, module, ".so"))
        return &engine_native;
    if (file_of(arena, config, module, ".py"))
        return &engine_python;
    for (size_t i = 0; i < COUNT_OF(built_in); i++) {
        if (strcmp(built_in[i]->name, module) == 0)
            return built_in[i];
    }
    if (config->use_installed_salt || module_dirs_files(arena, config, CUSTOM_ENGINES, ".py")->count)
        return &engine_python;
    error_format(err, "no engine is named %s: there is no %s.py or %s.so in engines_dirs", module, module,
                 module);
    return NULL;
}

static bool bind_settings(struct engine *engine, const struct engine_kind *kind, struct error *err)
{
    struct function *function = arena_alloc(engine->arena, sizeof *function);

    *function = (struct function){kind->name, .params = kind->params};
    engine->bound = (struct call){engine->arena, .name = kind->name, .function = function, .err = err};
    return !kind->params || bind_arguments(&engine->bound, NULL, engine->settings) == BIND_DONE;
}

static void start(void *owner)
{
    struct running_engine *running = owner;
    struct error err;

    timer_stop(&running->delayed_start);
    running->state = running->kind->start(&running->engine, &err);
    if (!running->state)
        worker_fail(running->engine.worker, err.text);
}

static void on_refreshed(void *owner)
{
    struct running_engine *running = owner;

    if (running->state && running->kind->refreshed)
        running->kind->refreshed(running->state);
    if (timer_is_set(&running->delayed_start) && grains_pillar_copy_pillar(running->engine.copy))
        start(running);
}

static bool run(struct running_engine *running, struct error *err)
{
    struct worker *worker = running->engine.worker;

    timer_init(&running->delayed_start, worker->loop, start, running);
    timer_init(&running->reconnect, worker->loop, connect_to_bus, running);
    running->sender = worker_event_sender_new(worker);
    if (worker->config->role == ROLE_MINION && !minion_is_masterless(worker->config))
        running->outbox = outbox_new(worker);
    if (running->kind->calls_functions)
        running->engine.copy = grains_pillar_copy_new(worker, on_refreshed, running);
    worker_on_reload(worker, on_refreshed, running);
    if (running->kind->awaits_pillar)
        timer_after(&running->delayed_start, PILLAR_TIMEOUT);
    else
        start(running);

    bool ok = worker_run(worker, err);

    if (running->state)
        running->kind->stop(running->state);
    timer_stop(&running->delayed_start);
    timer_stop(&running->reconnect);
    grains_pillar_copy_free(running->engine.copy);
    event_listener_free(running->listener);
    event_sender_free(running->sender);
    if (running->outbox)
        outbox_free(running->outbox);
    return ok;
}

bool engine_main(struct worker *self, struct error *err)
{
    struct running_engine running = {{self, arena_new(), map_cstring(self->settings, "module"),
                                      .settings = map_get(self->settings, "settings")}};

    running.engine.path = file_of(running.engine.arena, self->config, running.engine.module, ".so");
    running.kind = choose_kind(running.engine.arena, self->config, running.engine.module, err);

    bool ok = running.kind && bind_settings(&running.engine, running.kind, err) && run(&running, err);

    arena_free(running.engine.arena);
    return ok;
}

bool engine_check(struct host *host, const struct value *entry, struct error *err)
{
    struct engine engine = {NULL, host->arena, map_cstring(entry, "module"),
                            .settings = map_get(entry, "settings")};
    const struct engine_kind *kind = choose_kind(host->arena, host->config, engine.module, err);
    struct registry custom = registry_custom(host, CUSTOM_ENGINES);
    const char *start = arena_printf(host->arena, "%s.start", engine.module);

    if (kind == &engine_python && !registry_find(&custom, host, start))
        return error_set(err, "%s", registry_absence(&custom, host, host->arena, start));
    return kind && bind_settings(&engine, kind, err);
}
