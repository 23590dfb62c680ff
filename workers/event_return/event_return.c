/* Hands the master's events to returners. Those may block, so a child takes each batch, one at a time. */
#include "cluster/lookup.h"
#include "common/base/log.h"
#include "common/pattern/glob.h"
#include "modules/modules.h"
#include "modules/returner.h"
#include "transport/io/task.h"
#include "transport/io/timer.h"
#include "transport/ipc/event.h"
#include "workers/common/bus_losses.h"
#include "workers/workers.h"

enum {
    FULL_CALL = 32 << 20,
};

static const double LONGEST_BATCH = 600;

struct forwarder {
    struct worker *worker;
    struct event_listener *bus;
    struct bus_losses losses;
    struct arena *arena;  /* of the queue */
    struct value *queue;  /* of [tag, packed data] */
    struct task *batch;   /* under way, or NULL */
    struct timer timeout; /* with a queue that is not yet full */
    bool overdue;
    size_t taken;
    size_t waiting;
    size_t dropped;
    double last_dropped;
    size_t failed_batches;
    double last_failure;
};

static bool any_matches(const struct value *globs, struct bytes tag)
{
    for (size_t i = 0; i < globs->count; i++) {
        if (glob_matches(value_content(globs->items[i]), tag))
            return true;
    }
    return false;
}

static bool is_wanted(const struct config *config, struct bytes tag)
{
    return value_truthy(config->event_return) && !any_matches(config->event_return_blacklist, tag) &&
           (!config->event_return_whitelist->count || any_matches(config->event_return_whitelist, tag));
}

static bool is_new_job(const struct config *config, struct bytes tag)
{
    return config->ext_job_cache && glob_matches(BYTES("salt/job/*/new"), tag);
}

/* The bus trims a large result, but the job cache has the whole. */
static void restore_result(struct host *host, struct value *data)
{
    const char *jid = map_cstring(data, "jid");
    const char *id = map_cstring(data, "id");
    struct error err;

    if (!jid || !id || !value_is_text(map_get(data, "return"), EVENT_TRIMMED))
        return;

    struct value *ids = value_list(host->arena);

    list_append_text(ids, id);

    const struct value *stored = map_get(lookup_returns(host->arena, host->config, jid, ids, &err), id);

    if (map_get(stored, "return"))
        map_set(data, "return", map_get(stored, "return"));
    else
        map_set_text(data, "return",
                     "The result is larger than max_event_size, and is not in the job cache.");
}

static bool save_load(struct host *host, const struct value *job, struct error *err)
{
    const char *name = host->config->ext_job_cache;
    struct value *args = value_list(host->arena);

    if (!map_get(job, "jid") ||
        !registry_find(&returner_registry, host, arena_printf(host->arena, "%s.save_load", name)))
        return true;
    list_append(args, map_get(job, "jid"));
    list_append(args, job);
    return returner_call(host, name, "save_load", args, MAP_PICK(host->arena, job, "minions"), err);
}

/*
 * Moves `position` past those that it sends. Once restored, a batch's results can be far larger than its
 * queue.
 */
static bool send_some(const struct forwarder *forwarder, struct arena *arena, size_t *position,
                      struct error *err)
{
    const struct config *config = forwarder->worker->config;
    struct host host =
        host_init((struct host_spec){.arena = arena, .config = config, .functions = &exec_registry});
    struct value *events = value_list(arena);
    struct value *args = value_list(arena);
    bool ok = true;

    do {
        struct value *const *queued = forwarder->queue->items[(*position)++]->items;
        struct error unreadable;
        struct value *data = msgpack_unpack(arena, queued[1]->text, &unreadable);
        struct value *event = value_map(arena);

        if (is_new_job(config, queued[0]->text))
            ok &= save_load(&host, data, err);
        if (!data || !is_wanted(config, queued[0]->text))
            continue;
        if (glob_matches(BYTES("salt/job/*/ret/*"), queued[0]->text))
            restore_result(&host, data);
        map_set(event, "data", data);
        map_set(event, "tag", queued[0]);
        list_append(events, event);
    } while (*position < forwarder->queue->count && arena_size(arena) < FULL_CALL);
    list_append(args, events);
    for (size_t i = 0; events->count && i < config->event_return->count; i++)
        ok &= returner_call(&host, value_content(config->event_return->items[i]).data, "event_return", args,
                            NULL, err);
    return ok;
}

static struct value *send_batch(void *context, struct arena *unused UNUSED, struct error *err)
{
    const struct forwarder *forwarder = context;
    struct arena *arena = arena_new();
    bool ok = true;

    for (size_t position = 0; position < forwarder->queue->count; arena_reset(arena))
        ok &= send_some(forwarder, arena, &position, err);
    arena_free(arena);
    return ok ? value_null() : NULL;
}

static void send_if_due(struct forwarder *forwarder);

static void on_batch_sent(void *context, const struct value *result, const char *failure)
{
    struct forwarder *forwarder = context;

    forwarder->batch = NULL;
    forwarder->failed_batches += !result;
    if (!result && log_limit_allows(&forwarder->last_failure))
        log_error("A returner did not take a batch of events: %s", failure);
    send_if_due(forwarder);
}

static void send_if_due(struct forwarder *forwarder)
{
    const struct config *config = forwarder->worker->config;
    bool is_full = forwarder->queue->count >= config->event_return_queue ||
                   arena_size(forwarder->arena) > config->event_queue_bytes / 2;

    if (forwarder->batch || !forwarder->queue->count || !(is_full || forwarder->overdue))
        return;
    forwarder->batch =
        task_start(forwarder->worker->loop, LONGEST_BATCH, send_batch, on_batch_sent, forwarder);
    forwarder->overdue = false;
    timer_stop(&forwarder->timeout);
    arena_reset(forwarder->arena);
    forwarder->queue = value_list(forwarder->arena);
    forwarder->waiting = 0;
}

static void on_overdue(void *owner)
{
    struct forwarder *forwarder = owner;

    forwarder->overdue = true;
    send_if_due(forwarder);
}

static void on_event(void *owner, struct bytes tag, struct bytes data)
{
    struct forwarder *forwarder = owner;
    const struct config *config = forwarder->worker->config;
    struct bytes origin;

    /* Another member's event is that member's to return. */
    if ((!is_wanted(config, tag) && !is_new_job(config, tag)) || msgpack_field(data, EVENT_ORIGIN, &origin))
        return;
    if (arena_size(forwarder->arena) > config->event_queue_bytes) {
        forwarder->dropped++;
        if (log_limit_allows(&forwarder->last_dropped))
            log_error(
                "The returners are event_queue_bytes behind, so events are dropped; brinectl counts them");
        return;
    }

    struct value *queued = value_list(forwarder->arena);

    list_append(queued, value_string(forwarder->arena, tag));
    list_append(queued, value_bytes(forwarder->arena, data));
    if (!forwarder->queue->count && config->event_return_queue_max_seconds > 0)
        timer_after(&forwarder->timeout, config->event_return_queue_max_seconds);
    list_append(forwarder->queue, queued);
    forwarder->taken++;
    forwarder->waiting++;
    send_if_due(forwarder);
}

static void on_bus_closed(void *owner, const char *why);

static bool listen_to_bus(struct forwarder *forwarder, struct error *err)
{
    static const struct event_listener_events events = {on_event, on_bus_closed};

    event_listener_free(forwarder->bus);
    forwarder->bus =
        event_listener_new(forwarder->worker->loop, forwarder->worker->config, &events, forwarder, err);
    return forwarder->bus != NULL;
}

static void on_bus_closed(void *owner, const char *why)
{
    struct forwarder *forwarder = owner;
    struct error err;

    bus_losses_note(&forwarder->losses, why);
    if (!listen_to_bus(forwarder, &err))
        worker_fail(forwarder->worker, err.text);
}

/* What is queued goes out before the worker ends. The supervisor bounds how long that may take. */
static void drain(struct forwarder *forwarder)
{
    on_overdue(forwarder);
    while (forwarder->batch)
        ev_run(forwarder->worker->loop, EVRUN_ONCE);
    timer_stop(&forwarder->timeout);
}

size_t event_return_count(const struct config *config)
{
    return config->event_return->count || config->ext_job_cache;
}

bool event_return_main(struct worker *self, struct error *err)
{
    struct forwarder forwarder = {self, .arena = arena_new()};

    forwarder.queue = value_list(forwarder.arena);
    timer_init(&forwarder.timeout, self->loop, on_overdue, &forwarder);
    worker_report_total(self, "taken", &forwarder.taken);
    worker_report(self, "waiting", &forwarder.waiting);
    bus_losses_report(&forwarder.losses, self);
    worker_report_total(self, "dropped", &forwarder.dropped);
    worker_report_total(self, "failed_batches", &forwarder.failed_batches);

    bool ok = listen_to_bus(&forwarder, err) && worker_run(self, err);

    event_listener_free(forwarder.bus);
    drain(&forwarder);
    arena_free(forwarder.arena);
    return ok;
}
