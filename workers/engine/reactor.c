/*
 * The engine `reactor`. Each glob has queues of its own, so a slow reaction delays no other glob's. Its
 * events are rendered one at a time, which keeps their jobs in order, until one of them is slow.
 */
#include <stdlib.h>

#include "common/base/file.h"
#include "common/base/log.h"
#include "common/format/msgpack.h"
#include "common/format/yaml.h"
#include "common/pattern/glob.h"
#include "common/value/print.h"
#include "transport/io/task_queue.h"
#include "transport/io/timer.h"
#include "workers/engine/engine.h"
#include "workers/engine/reaction.h"

static const double SLOW_RENDERING = 0.5;
static const double LONGEST_RENDERING = 600;

enum {
    QUEUE_BYTES = 64 << 20,
};

struct reactor_queue {
    SLIST_ENTRY(reactor_queue) link;
    struct reactor *reactor;
    const char *glob;
    struct task_queue rendering;
    struct task_queue running;
    struct timer slow;
    size_t bytes;
    double last_dropped;
};

struct reactor {
    struct engine *engine;
    struct value *rules; /* a list of {glob: [file, …]}, with an arena to itself */
    struct stat rules_file;
    SLIST_HEAD(, reactor_queue) queues;
    size_t dropped;
    size_t queued_bytes; /* of all queues */
};

/* An event that waits to be rendered, or a reaction that waits to be run. */
struct reactor_task {
    struct reactor_queue *queue;
    char *tag;
    struct buffer files;
    struct buffer content;
};

static const struct config *config_of(const struct reactor *reactor)
{
    return reactor->engine->worker->config;
}

static size_t setting(const struct reactor *reactor, const char *name, size_t option)
{
    int64_t own = call_int(&reactor->engine->bound, name);

    return own > 0 ? (size_t)own : option;
}

static size_t width_of(const struct reactor *reactor)
{
    return setting(reactor, "worker_threads", config_of(reactor)->reactor_worker_threads);
}

static bool has_room(struct reactor_queue *queue, const char *tag)
{
    struct reactor *reactor = queue->reactor;
    size_t waiting = queue->rendering.waiting_count + queue->running.waiting_count;
    bool overflows = queue->bytes > QUEUE_BYTES ||
                     waiting >= setting(reactor, "worker_hwm", config_of(reactor)->reactor_worker_hwm);

    if (overflows && log_limit_allows(&queue->last_dropped))
        log_error("Dropping events, from %s on: %zu wait for the reactions to %s", tag, waiting, queue->glob);
    reactor->dropped += overflows;
    return !overflows;
}

static struct reactor_task *pending_new(struct reactor_queue *queue, const char *tag, struct bytes content)
{
    struct reactor_task *pending = xmalloc(sizeof *pending);

    *pending = (struct reactor_task){queue, xstrdup(tag)};
    buffer_add(&pending->content, content);
    queue->bytes += content.len;
    queue->reactor->queued_bytes += content.len;
    return pending;
}

static void end_pending(void *context, const struct value *result, const char *failure)
{
    struct reactor_task *pending = context;

    if (!result)
        log_error("A reaction to %s did not finish: %s", pending->tag, failure);
    pending->queue->bytes -= pending->content.len;
    pending->queue->reactor->queued_bytes -= pending->content.len;
    buffer_free(&pending->content);
    buffer_free(&pending->files);
    free(pending->tag);
    free(pending);
}

static struct host *host_for(const struct reactor_task *pending, struct arena *arena, struct error *err)
{
    return grains_pillar_copy_host(pending->queue->reactor->engine->copy, arena, NULL, err);
}

static struct value *run(void *context, struct arena *arena, struct error *err)
{
    const struct reactor_task *pending = context;
    const struct value *reaction = msgpack_unpack(arena, buffer_bytes(&pending->content), err);
    struct host *host = reaction ? host_for(pending, arena, err) : NULL;

    if (!host)
        return NULL;
    reaction_run(host, reaction);
    return value_null();
}

/* Returns the reactions that are left to run. */
static struct value *render(void *context, struct arena *arena, struct error *err)
{
    const struct reactor_task *pending = context;
    const struct value *files = msgpack_unpack(arena, buffer_bytes(&pending->files), err);
    const struct value *data = msgpack_unpack(arena, buffer_bytes(&pending->content), err);
    struct host *host = files && data ? host_for(pending, arena, err) : NULL;

    if (!host)
        return NULL;

    const struct value *reactions = reactions_render(host, files, pending->tag, data);
    struct value *left = value_list(arena);

    for (size_t i = 0; i < reactions->count; i++) {
        if (reaction_is_brief(reactions->items[i]))
            reaction_run(host, reactions->items[i]);
        else
            list_append(left, reactions->items[i]);
    }
    return left;
}

static void on_rendered(void *context, const struct value *left, const char *failure)
{
    struct reactor_task *pending = context;
    struct reactor_queue *queue = pending->queue;
    struct arena *arena = arena_new();

    for (size_t i = 0; left && i < left->count; i++) {
        task_queue_set_width(&queue->running, width_of(queue->reactor));
        task_queue_add(&queue->running, TASK_UNLIMITED, run, end_pending,
                       pending_new(queue, pending->tag, msgpack_pack(arena, left->items[i])));
    }
    arena_free(arena);
    end_pending(pending, left, failure);
    timer_after(&queue->slow, SLOW_RENDERING);
}

static void on_slow(void *owner)
{
    struct reactor_queue *queue = owner;

    if (queue->rendering.running_count)
        task_queue_set_width(&queue->rendering, width_of(queue->reactor));
}

static struct reactor_queue *queue_for(struct reactor *reactor, const char *glob)
{
    struct engine *engine = reactor->engine;
    struct reactor_queue *queue;

    SLIST_FOREACH(queue, &reactor->queues, link)
    {
        if (strcmp(queue->glob, glob) == 0)
            return queue;
    }
    queue = arena_alloc(engine->arena, sizeof *queue);
    *queue = (struct reactor_queue){.reactor = reactor, .glob = arena_copy(engine->arena, bytes_of(glob))};
    task_queue_init(&queue->rendering, engine->worker->loop, 1);
    task_queue_init(&queue->running, engine->worker->loop, 1);
    timer_init(&queue->slow, engine->worker->loop, on_slow, queue);
    SLIST_INSERT_HEAD(&reactor->queues, queue, link);
    return queue;
}

static void enqueue(struct reactor_queue *queue, const struct value *files, const char *tag,
                    struct bytes data)
{
    if (!has_room(queue, tag))
        return;

    struct reactor_task *pending = pending_new(queue, tag, data);

    msgpack_write(&pending->files, files);
    if (!queue->rendering.running_count) {
        task_queue_set_width(&queue->rendering, 1);
        timer_after(&queue->slow, SLOW_RENDERING);
    }
    task_queue_add(&queue->rendering, LONGEST_RENDERING, render, on_rendered, pending);
}

/* A list of maps that have one glob each, whose files are a list. */
static struct value *check_rules(struct arena *arena, const struct value *listed, struct error *err)
{
    struct value *rules = value_list(arena);

    if (value_truthy(listed) && listed->type != VALUE_LIST) {
        error_format(err, "it must be a list, not a %s", value_type_name(listed));
        return NULL;
    }
    for (size_t i = 0; value_truthy(listed) && i < listed->count; i++) {
        struct value *rule = value_copy(arena, listed->items[i]);

        if (rule->type != VALUE_MAP || rule->count != 1 || !value_cstring(rule->entries[0].key) ||
            !(value_cstring(rule->entries[0].value) || rule->entries[0].value->type == VALUE_LIST)) {
            error_format(err, "%s is not one glob of tags with its files", value_repr(arena, rule));
            return NULL;
        }
        if (rule->entries[0].value->type != VALUE_LIST) {
            struct value *files = value_list(arena);

            list_append(files, rule->entries[0].value);
            rule->entries[0].value = files;
        }
        list_append(rules, rule);
    }
    return rules;
}

/* On failure the former rules stay. */
static bool read_rules(struct reactor *reactor, struct error *err)
{
    const struct value *listed = config_of(reactor)->reactor;
    const char *path = value_cstring(listed);
    struct arena *arena = arena_new();
    struct bytes text;

    if (path)
        listed = file_read(arena, path, &text, err) ? yaml_load(arena, text, path, err) : NULL;

    struct value *rules = listed ? check_rules(arena, listed, err) : NULL;

    if (!rules) {
        arena_free(arena);
        return error_prefix(err, "the option reactor");
    }
    if (reactor->rules)
        arena_free(reactor->rules->arena);
    reactor->rules = rules;
    return true;
}

static void refreshed(void *state)
{
    struct error err;

    if (!read_rules(state, &err))
        log_error("Keeping the former reactions: %s", err.text);
}

static void follow_rules_file(struct reactor *reactor)
{
    const char *path = value_cstring(config_of(reactor)->reactor);
    struct stat now;

    if (path && stat(path, &now) == 0 && !file_same(&reactor->rules_file, &now)) {
        reactor->rules_file = now;
        refreshed(reactor);
    }
}

static void on_event(void *owner, const char *tag, struct bytes data)
{
    struct reactor *reactor = owner;
    struct bytes field;
    struct bytes user;

    if (msgpack_field(data, "user", &field) && msgpack_content(field, &user) && bytes_is(user, REACTION_USER))
        return;
    follow_rules_file(reactor);
    for (size_t i = 0; i < reactor->rules->count; i++) {
        const struct entry *rule = &reactor->rules->items[i]->entries[0];

        if (glob_matches(rule->key->text, bytes_of(tag)))
            enqueue(queue_for(reactor, rule->key->text.data), rule->value, tag, data);
    }
}

static void *start(struct engine *engine, struct error *err)
{
    struct reactor *reactor = arena_alloc(engine->arena, sizeof *reactor);

    reactor->engine = engine;
    if (!read_rules(reactor, err))
        return NULL;
    worker_report_total(engine->worker, "dropped", &reactor->dropped);
    worker_report(engine->worker, "queued_bytes", &reactor->queued_bytes);
    engine_listen(engine, on_event, reactor);
    return reactor;
}

static void stop(void *state)
{
    struct reactor *reactor = state;
    struct reactor_queue *queue;

    SLIST_FOREACH(queue, &reactor->queues, link)
    {
        task_queue_close(&queue->rendering, "the reactor is stopping");
        task_queue_close(&queue->running, "the reactor is stopping");
        timer_stop(&queue->slow);
    }
    arena_free(reactor->rules->arena);
}

/* Salt's refresh_interval is the life of a cache that Brine has no need of. */
const struct engine_kind engine_reactor = {"reactor",
                                           PARAMS(OPTIONAL("refresh_interval", PARAM_NUMBER, "None"),
                                                  OPTIONAL("worker_threads", PARAM_INT, "None"),
                                                  OPTIONAL("worker_hwm", PARAM_INT, "None")),
                                           start,
                                           stop,
                                           refreshed,
                                           .calls_functions = true};
