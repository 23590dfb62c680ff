#include "supervisor/control.h"

#include <stdlib.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/config/companion.h"
#include "supervisor/worker_set.h"

/* A hung worker must not hang the command that would show it. */
static const double STATUS_TIMEOUT = 0.25;
static const double HEALTH_TIMEOUT = 2;
static const double RELOAD_TIMEOUT = 5;

struct control {
    struct supervisor *supervisor;
    struct arena *arena;
    struct ipc_service service;
    struct ipc_server *server;
    struct ipc *answerers[ENDPOINT_COUNT];
};

/* One call to every worker, and the reply that waits for theirs. */
struct worker_poll {
    struct arena *arena;
    struct ipc_request *request;
    struct value *reply;
    size_t unanswered;
    struct timer timeout;
    void (*conclude)(struct ipc_request *request, struct value *reply);
};

struct worker_poll_call {
    struct worker_poll *poll;
    struct value *row; /* gains the worker's answer as `report`; or NULL */
};

static void poll_reply(void *owner)
{
    struct worker_poll *poll = owner;

    timer_stop(&poll->timeout);
    if (poll->request)
        poll->conclude(poll->request, poll->reply);
    poll->request = NULL;
}

static void poll_count_down(struct worker_poll *poll)
{
    if (--poll->unanswered)
        return;
    poll_reply(poll);
    arena_free(poll->arena);
}

static void on_poll_answer(void *context, const struct value *result, const char *failure UNUSED)
{
    struct worker_poll_call *call = context;

    if (result && call->row)
        map_set(call->row, "report", value_copy(call->poll->arena, result));
    poll_count_down(call->poll);
}

/* Its creator calls poll_count_down once, after making the calls. */
static struct worker_poll *poll_new(struct control *control, struct ipc_request *request, double timeout,
                                    void (*conclude)(struct ipc_request *request, struct value *reply))
{
    struct arena *arena = arena_new();
    struct worker_poll *poll = arena_alloc(arena, sizeof *poll);

    *poll = (struct worker_poll){arena, request, value_map(arena), 1, .conclude = conclude};
    timer_init(&poll->timeout, control->supervisor->context.loop, poll_reply, poll);
    timer_after(&poll->timeout, timeout);
    return poll;
}

static void poll_call(struct worker_poll *poll, struct worker_slot *slot, const char *op,
                      const struct value *body, struct value *row)
{
    if (!slot->ipc)
        return;

    struct worker_poll_call *call = arena_alloc(poll->arena, sizeof *call);

    *call = (struct worker_poll_call){poll, row};
    poll->unanswered++;
    ipc_call(slot->ipc, op, body, on_poll_answer, call);
}

static struct value *describe(struct arena *arena, const struct worker_slot *slot)
{
    struct value *row = value_map(arena);

    map_set_text(row, "name", slot->name);
    map_set(row, "pid", slot->pid ? value_int(arena, slot->pid) : value_null());
    map_set_text(row, "state", worker_slot_state_name(slot));
    map_set_int(row, "restarts", (int64_t)slot->restarts);
    map_set_int(row, "uptime", slot->pid ? (int64_t)(clock_steady() - slot->started) : 0);
    map_set(row, "last_end", slot->last_end ? value_text(arena, slot->last_end) : value_null());
    map_set(row, "figures", value_map(arena));
    return row;
}

static void poll_workers(struct control *control, struct worker_poll *poll)
{
    struct supervisor *supervisor = control->supervisor;
    struct value *workers = value_list(poll->arena);
    struct worker_slot *slot;

    map_set_text(poll->reply, "role", daemon_name(supervisor->context.config));
    map_set_int(poll->reply, "pid", getpid());
    map_set_text(poll->reply, "version", BRINE_VERSION);
    map_set_int(poll->reply, "uptime", (int64_t)(clock_steady() - supervisor->started));
    map_set(poll->reply, "workers", workers);
    TAILQ_FOREACH(slot, &supervisor->slots, link) {
        struct value *row = describe(poll->arena, slot);

        map_set_text(row, "kind", slot->kind->name);
        map_set(row, "is_needed", value_bool(!slot->kind->instances));
        list_append(workers, row);
        poll_call(poll, slot, "report", NULL, row);
    }
    poll_count_down(poll);
}

static void reply_as_is(struct ipc_request *request, struct value *reply)
{
    ipc_reply(request, reply);
}

static void reply_with_status(struct ipc_request *request, struct value *status)
{
    const struct value *workers = map_get(status, "workers");

    for (size_t i = 0; i < workers->count; i++) {
        struct value *row = workers->items[i];

        map_set(row, "figures", metrics_as_map(status->arena, map_remove(row, "report")));
        map_remove(row, "kind");
        map_remove(row, "is_needed");
    }
    ipc_reply(request, status);
}

static void reply_with_metrics(struct ipc_request *request, struct value *status)
{
    ipc_reply(request, metrics_as_text(request->arena, status));
}

/* NULL if the worker can serve. */
static const char *problem_of(const struct value *row)
{
    const struct value *report = map_get(row, "report");
    const struct value *ready = map_get(report, "ready");

    if (!value_is_text(map_get(row, "state"), "running"))
        return "is not running";
    if (!report)
        return "does not answer";
    if (map_cstring(ready, "why_not"))
        return arena_printf(row->arena, "is not ready: %s", map_cstring(ready, "why_not"));
    return value_number(map_get(ready, "value"), 1) == 0 ? "is not ready" : NULL;
}

static void reply_with_health(struct ipc_request *request, struct value *status)
{
    const struct value *workers = map_get(status, "workers");

    for (size_t i = 0; i < workers->count; i++) {
        const struct value *row = workers->items[i];

        if (value_truthy(map_get(row, "is_needed")) && problem_of(row)) {
            ipc_refuse(request, "the worker %s %s", map_cstring(row, "name"), problem_of(row));
            return;
        }
    }
    ipc_reply(request, value_text(request->arena, "healthy"));
}

static void serve_status(void *owner, struct ipc_request *request)
{
    poll_workers(owner, poll_new(owner, request, STATUS_TIMEOUT, reply_with_status));
}

static void serve_metrics(void *owner, struct ipc_request *request)
{
    poll_workers(owner, poll_new(owner, request, HEALTH_TIMEOUT, reply_with_metrics));
}

static void serve_health(void *owner, struct ipc_request *request)
{
    poll_workers(owner, poll_new(owner, request, HEALTH_TIMEOUT, reply_with_health));
}

void control_reload(struct control *control, struct ipc_request *request)
{
    struct supervisor *supervisor = control->supervisor;
    const struct config *config = supervisor->context.config;
    struct error err;

    if (!supervisor_reread(supervisor, &err)) {
        log_error("Not reloading: %s", err.text);
        if (request)
            ipc_refuse(request, "%s", err.text);
        return;
    }

    struct worker_poll *poll = poll_new(control, request, RELOAD_TIMEOUT, reply_as_is);
    struct worker_slot *slot;

    map_set(poll->reply, "remarks", value_copy(poll->arena, config->remarks));
    TAILQ_FOREACH(slot, &supervisor->slots, link)
        poll_call(poll, slot, "reload", config->values, NULL);
    poll_count_down(poll);
    log_info("Reloaded the configuration");
}

static void serve_reload(void *owner, struct ipc_request *request)
{
    control_reload(owner, request);
}

static void refuse_unknown_worker(const struct supervisor *supervisor, struct ipc_request *request,
                                  const char *name)
{
    struct buffer names = {0};
    const struct worker_slot *slot;

    TAILQ_FOREACH(slot, &supervisor->slots, link)
        buffer_printf(&names, "%s%s", names.len ? ", " : "", slot->name);
    ipc_refuse(request, "there is no worker '%s'; the workers are %s", name,
               buffer_finish(&names, request->arena).data);
}

static void serve_restart(void *owner, struct ipc_request *request)
{
    struct control *control = owner;
    struct supervisor *supervisor = control->supervisor;
    const char *name = value_content(map_get(request->body, "worker")).data;
    struct worker_slot *slot = worker_set_find(&supervisor->slots, name);

    if (!slot) {
        refuse_unknown_worker(supervisor, request, name);
    } else if (slot->restart || slot->is_removed || supervisor->phase == PHASE_STOPPING) {
        ipc_refuse(request, "the worker %s is already being stopped", name);
    } else {
        log_info("Restarting the worker %s on request", name);
        slot->restart = request;
        worker_slot_replace(slot);
    }
}

void control_slot_changed(struct worker_slot *slot)
{
    if (slot->restart && slot->state == WORKER_SLOT_RUNNING)
        ipc_reply(slot->restart, describe(slot->restart->arena, slot));
    else if (slot->restart)
        ipc_refuse(slot->restart, "the worker %s %s", slot->name, slot->last_end);
    slot->restart = NULL;
}

static void serve_question(void *owner, struct ipc_request *request)
{
    struct control *control = owner;
    const struct worker_slot_context *context = &control->supervisor->context;
    const struct daemon_question *question = control->supervisor->daemon->questions;

    while (strcmp(question->name, request->op) != 0)
        question++;

    struct ipc **answerer = &control->answerers[question->answered_by];

    if (!*answerer)
        *answerer = ipc_dial(context->loop, context->config, question->answered_by, NULL, NULL);
    ipc_forward(request, *answerer, request->op, request->body);
}

static const struct ipc_op *list_ops(struct arena *arena, const struct daemon_question *questions)
{
    static const struct ipc_op own[] = {{"status", serve_status},
                                        {"metrics", serve_metrics},
                                        {"health", serve_health},
                                        {"reload", serve_reload},
                                        {"restart", serve_restart}};
    size_t count = 0;

    while (questions[count].name)
        count++;

    struct ipc_op *ops = arena_array(arena, COUNT_OF(own) + count + 1, sizeof *ops);

    memcpy(ops, own, sizeof own);
    for (size_t i = 0; i < count; i++)
        ops[COUNT_OF(own) + i] = (struct ipc_op){questions[i].name, serve_question};
    return ops;
}

struct control *control_new(struct supervisor *supervisor)
{
    struct arena *arena = arena_new();
    struct control *control = arena_alloc(arena, sizeof *control);

    control->supervisor = supervisor;
    control->arena = arena;
    control->service.ops = list_ops(arena, supervisor->daemon->questions);
    control->server = ipc_server_new(supervisor->context.loop, supervisor->context.sockets[ENDPOINT_CONTROL],
                                     &control->service, control);
    return control;
}

void control_free(struct control *control)
{
    for (size_t i = 0; i < ENDPOINT_COUNT; i++)
        ipc_free(control->answerers[i]);
    ipc_server_free(control->server);
    arena_free(control->arena);
}
