#include "workers/router/dispatch.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "store/jid.h"

enum {
    SIGN_IN_SLOT = 0,
    PUBLISH_SLOT = 1,
    /* Enough to keep the handler busy, while the rest stay here for whoever falls idle. */
    SIGN_INS_AT_ONCE = 4,
    /* So that a job finds little ahead of it. */
    MOST_BEFORE_PUBLISH = 16,
    MEDIUM_BYTES_AT_ONCE = 1 << 20,
    LARGE_BYTES_AT_ONCE = 8 << 20,
    /* The request itself may be what kills them. */
    MOST_DEATHS = 3,
    /* Enough for a worker to be replaced. A sender that can keep its data is then told of the failure. */
    USUAL_RETRIES = 3,
};

static const double FIRST_DELAY = 0.05;
static const double LONGEST_DELAY = 10;
static const double LONGEST_RETRYING = 600;
/* The share of request_queue_bytes for replies that their peers have not taken yet. */
static const double SHARE_OF_REPLIES = 0.5;

/* A handler's place, kept while one process follows another. */
struct handler_slot {
    struct ipc *handler;
    size_t requests;
};

struct dispatcher {
    struct worker *worker;
    struct ipc_server *server;
    struct handler_slot slots[JID_MAKERS];
    TAILQ_HEAD(, routed_request) queues[LANE_COUNT];
    size_t with_handlers[LANE_COUNT]; /* bytes, or for pillars their number */
    LIST_HEAD(, routed_request) open;
    size_t unsent;
    struct timer soon; /* to drain */
    bool is_stopping;

    size_t waiting;
    size_t bytes; /* of open requests */
    size_t served;
    size_t repeated;
    size_t pillars_deferred;
    size_t replies_deferred;
    size_t dropped;
    double last_repeat;
    double last_pillar_deferred;
    double last_reply_deferred;
    double last_drop;
    struct histogram sign_ins;
    struct histogram publications;
    struct histogram others;
};

enum lane lane_for(struct bytes cmd, size_t size)
{
    if (bytes_is(cmd, "_auth"))
        return LANE_SIGN_IN;
    if (bytes_is(cmd, "publish"))
        return LANE_PUBLISH;
    return size > ROUTING_LARGE ? LANE_LARGE : size > ROUTING_SMALL ? LANE_MEDIUM : LANE_GENERAL;
}

static struct handler_slot *least_busy(struct dispatcher *dispatcher, size_t first)
{
    struct handler_slot *best = NULL;

    for (size_t i = first; i < COUNT_OF(dispatcher->slots); i++) {
        struct handler_slot *slot = &dispatcher->slots[i];

        if (slot->handler && (!best || slot->requests < best->requests))
            best = slot;
    }
    return best;
}

static struct handler_slot *choose_slot(struct dispatcher *dispatcher, enum lane lane)
{
    struct handler_slot *own = &dispatcher->slots[lane == LANE_SIGN_IN ? SIGN_IN_SLOT : PUBLISH_SLOT];
    struct handler_slot *other = least_busy(dispatcher, PUBLISH_SLOT);

    if (lane == LANE_PUBLISH)
        return own->handler ? own : NULL;
    if (lane == LANE_SIGN_IN && own->handler && own->requests < SIGN_INS_AT_ONCE)
        return own;
    if (lane == LANE_SIGN_IN)
        return other && other->requests == 0 ? other : NULL;

    bool spares_own = lane == LANE_LARGE || lane == LANE_LARGE_REPLY || own->requests >= MOST_BEFORE_PUBLISH;
    struct handler_slot *apart = spares_own ? least_busy(dispatcher, PUBLISH_SLOT + 1) : NULL;

    return apart ? apart : other;
}

static bool has_room_for_reply(const struct dispatcher *dispatcher)
{
    return (double)(dispatcher->unsent + dispatcher->with_handlers[LANE_LARGE_REPLY]) <
           SHARE_OF_REPLIES * (double)dispatcher->worker->config->request_queue_bytes;
}

static bool has_room(const struct dispatcher *dispatcher, enum lane lane)
{
    size_t with_handlers = dispatcher->with_handlers[lane];

    switch (lane) {
    case LANE_MEDIUM:
        return with_handlers < MEDIUM_BYTES_AT_ONCE;
    case LANE_LARGE:
        return with_handlers < LARGE_BYTES_AT_ONCE;
    case LANE_PILLAR:
        return with_handlers < ROUTING_PILLARS * MAX(dispatcher->worker->config->worker_threads - 1, 1);
    case LANE_LARGE_REPLY:
        return has_room_for_reply(dispatcher);
    default:
        return true;
    }
}

/* A handler has said that it is no result, and has given it back. */
static bool is_deferred(const struct routed_request *routed)
{
    return routed->lane == LANE_PILLAR || routed->lane == LANE_LARGE_REPLY;
}

static void leave_window(struct routed_request *routed)
{
    routed->dispatcher->with_handlers[routed->lane] -= routed->in_window;
    routed->in_window = 0;
}

static void enqueue(struct routed_request *routed)
{
    routed->state = ROUTED_REQUEST_QUEUED;
    routed->dispatcher->waiting++;
    TAILQ_INSERT_TAIL(&routed->dispatcher->queues[routed->lane], routed, link);
}

static void stop_waiting(struct routed_request *routed)
{
    timer_stop(&routed->delay);
    if (routed->state != ROUTED_REQUEST_QUEUED)
        return;
    routed->dispatcher->waiting--;
    TAILQ_REMOVE(&routed->dispatcher->queues[routed->lane], routed, link);
}

static void finish(struct routed_request *routed, const struct handler_reply *reply, const char *failure)
{
    routed->dispatcher->bytes -= routed->size;
    LIST_REMOVE(routed, open);
    routed->done(routed->context, reply, failure);
}

static void drop(struct routed_request *routed)
{
    routed->dispatcher->dropped++;
    if (!routed->dispatcher->is_stopping && log_limit_allows(&routed->dispatcher->last_drop))
        log_warning("Dropping requests whose senders have stopped waiting");
    finish(routed, NULL, "its sender has gone");
}

static void tell_of_change(const struct routed_request *routed)
{
    if (routed->changed)
        routed->changed(routed->context);
}

static void on_progress(void *context, const struct value *report)
{
    struct routed_request *routed = context;

    if (value_is(report, VALUE_TEXT)) {
        routed->body.jid = arena_copy(routed->arena, report->text);
    } else if (value_whole(report, 0) == STAGE_UNREPEATABLE) {
        routed->is_unrepeatable = true;
    } else {
        routed->stage = (enum request_stage)value_whole(report, 0);
        tell_of_change(routed);
        if (routed->lane != LANE_MEDIUM && routed->lane != LANE_LARGE)
            return;
        leave_window(routed);
        timer_after(&routed->dispatcher->soon, 0);
    }
}

static bool is_last_try(const struct routed_request *routed)
{
    if (routed->sender_gives_up)
        return routed->retries && clock_steady() - routed->first_retry > LONGEST_RETRYING;
    return routed->retries >= USUAL_RETRIES;
}

static void on_answer(void *context, const struct value *result, const char *failure);

static void hand_over(struct routed_request *routed, struct handler_slot *slot)
{
    stop_waiting(routed);
    routed->state = ROUTED_REQUEST_WITH_HANDLER;
    routed->stage = STAGE_QUEUED;
    routed->slot = slot;
    routed->handler = slot->handler;
    routed->in_window = routed->lane == LANE_PILLAR ? 1 : routed->size + routed->reply_size;
    routed->dispatcher->with_handlers[routed->lane] += routed->in_window;
    slot->requests++;
    routed->body.is_last_try |= is_last_try(routed);
    routed->call = ipc_call(slot->handler, routed->is_local ? "local" : "remote",
                            handler_request_pack(routed->arena, &routed->body), on_answer, routed);
    ipc_on_progress(routed->call, on_progress);
    if (routed->is_abandoned)
        ipc_abandon(slot->handler, routed->call);
}

static void drain(void *owner)
{
    struct dispatcher *dispatcher = owner;

    for (enum lane lane = 0; lane < LANE_COUNT; lane++) {
        struct handler_slot *slot;

        while (!TAILQ_EMPTY(&dispatcher->queues[lane]) && has_room(dispatcher, lane) &&
               (slot = choose_slot(dispatcher, lane)))
            hand_over(TAILQ_FIRST(&dispatcher->queues[lane]), slot);
    }
}

static void on_delay_over(void *owner)
{
    struct routed_request *routed = owner;

    enqueue(routed);
    drain(routed->dispatcher);
}

static void repeat(struct routed_request *routed, const char *why, bool may_have_acted)
{
    struct dispatcher *dispatcher = routed->dispatcher;

    if (routed->is_unwanted || dispatcher->is_stopping) {
        drop(routed);
        return;
    }
    dispatcher->repeated++;
    if (log_limit_allows(&dispatcher->last_repeat))
        log_warning("Keeping requests for another try: %s", why);
    routed->body.is_repeat |= may_have_acted;
    if (!routed->retries)
        routed->first_retry = clock_steady();
    routed->state = ROUTED_REQUEST_DELAYED;
    routed->stage = STAGE_QUEUED;
    timer_after(&routed->delay, fmin(ldexp(FIRST_DELAY, routed->retries++), LONGEST_DELAY));
    tell_of_change(routed);
}

static void defer(struct routed_request *routed, enum lane lane)
{
    if (routed->is_abandoned) {
        drop(routed);
        return;
    }
    routed->body.was_deferred = true;
    routed->lane = lane;
    routed->stage = STAGE_QUEUED;
    enqueue(routed);
    tell_of_change(routed);
}

static void defer_pillar(struct routed_request *routed)
{
    routed->dispatcher->pillars_deferred++;
    if (log_limit_allows(&routed->dispatcher->last_pillar_deferred))
        log_info("Pillars are asked for faster than they are compiled, so they wait their turn");
    defer(routed, LANE_PILLAR);
}

static bool lacks_room_for_reply(const struct routed_request *routed, size_t reply_size)
{
    const struct dispatcher *dispatcher = routed->dispatcher;

    return reply_size > ROUTING_LARGE && !routed->is_local && !routed->is_abandoned &&
           !routed->is_unrepeatable && routed->lane != LANE_LARGE_REPLY &&
           !(has_room_for_reply(dispatcher) && TAILQ_EMPTY(&dispatcher->queues[LANE_LARGE_REPLY]));
}

/* A request is sealed, so only its reply shows that it needs room. */
static void defer_reply(struct routed_request *routed, size_t reply_size)
{
    struct dispatcher *dispatcher = routed->dispatcher;

    dispatcher->replies_deferred++;
    if (log_limit_allows(&dispatcher->last_reply_deferred))
        log_warning("Minions take files and pillars more slowly than they ask for them, so further ones wait "
                    "for room in request_queue_bytes");
    routed->reply_size = reply_size;
    defer(routed, LANE_LARGE_REPLY);
}

static void count_served(const struct routed_request *routed)
{
    struct dispatcher *dispatcher = routed->dispatcher;
    struct histogram *durations = routed->lane == LANE_SIGN_IN   ? &dispatcher->sign_ins
                                  : routed->lane == LANE_PUBLISH ? &dispatcher->publications
                                                                 : &dispatcher->others;

    dispatcher->served++;
    histogram_add(durations, clock_steady() - routed->arrived);
}

static void on_answer(void *context, const struct value *result, const char *failure)
{
    struct routed_request *routed = context;
    struct dispatcher *dispatcher = routed->dispatcher;
    bool has_died = !result && !ipc_is_connected(routed->handler);
    struct handler_reply reply = {0};
    struct error err;

    if (result && !handler_reply_unpack(result, &reply, &err)) {
        reply = (struct handler_reply){0};
        result = NULL;
        failure = err.text;
    }

    size_t reply_size = value_content(reply.reply).len;

    routed->slot->requests--;
    leave_window(routed);
    if (has_died && !routed->is_unrepeatable && ++routed->deaths < MOST_DEATHS) {
        repeat(routed, "their handler has ended", true);
    } else if (reply.retry) {
        repeat(routed, reply.retry, reply.may_have_acted);
    } else if (reply.defer) {
        defer_pillar(routed);
    } else if (lacks_room_for_reply(routed, reply_size)) {
        defer_reply(routed, reply_size);
    } else {
        count_served(routed);
        routed->refusal = ipc_refusal(routed->handler);
        finish(routed, result ? &reply : NULL,
               has_died ? "the handler that had the request has ended" : failure);
    }
    /* A dead handler's slot is not cleared yet. */
    if (!has_died)
        drain(dispatcher);
}

void dispatcher_submit(struct dispatcher *dispatcher, struct routed_request *routed)
{
    routed->dispatcher = dispatcher;
    timer_init(&routed->delay, dispatcher->worker->loop, on_delay_over, routed);
    LIST_INSERT_HEAD(&dispatcher->open, routed, open);
    dispatcher->bytes += routed->size;
    enqueue(routed);
    drain(dispatcher);
}

void dispatcher_count_unsent(struct dispatcher *dispatcher, size_t before, size_t after)
{
    dispatcher->unsent += after - before;
    if (after < before && !TAILQ_EMPTY(&dispatcher->queues[LANE_LARGE_REPLY]))
        timer_after(&dispatcher->soon, 0);
}

double dispatcher_oldest(const struct dispatcher *dispatcher)
{
    double oldest = INFINITY;
    const struct routed_request *routed;

    LIST_FOREACH(routed, &dispatcher->open, open) {
        if (!routed->is_local && !routed->is_unrepeatable && !routed_request_is_slow(routed))
            oldest = fmin(oldest, routed->arrived);
    }
    return oldest;
}

void routed_request_abandon(struct routed_request *routed, bool may_be_result)
{
    routed->is_abandoned = true;
    routed->is_unwanted = !may_be_result || is_deferred(routed);
    if (routed->state == ROUTED_REQUEST_WITH_HANDLER) {
        ipc_abandon(routed->handler, routed->call);
    } else if (routed->is_unwanted) {
        stop_waiting(routed);
        drop(routed);
    }
}

bool routed_request_is_slow(const struct routed_request *routed)
{
    return routed->stage != STAGE_QUEUED || is_deferred(routed) || routed->retries > USUAL_RETRIES;
}

static void serve_join(void *owner, struct ipc_request *request)
{
    struct dispatcher *dispatcher = owner;
    struct handler_slot *slot =
        &dispatcher->slots[(size_t)value_whole(request->body, 0) % COUNT_OF(dispatcher->slots)];

    slot->handler = request->from;
    ipc_reply(request, NULL);
    drain(dispatcher);
}

static void on_handler_gone(void *owner, struct ipc *handler)
{
    struct dispatcher *dispatcher = owner;

    for (size_t i = 0; i < COUNT_OF(dispatcher->slots); i++) {
        if (dispatcher->slots[i].handler == handler)
            dispatcher->slots[i].handler = NULL;
    }
    drain(dispatcher);
}

struct dispatcher *dispatcher_new(struct worker *worker, bool (*make_room)(void *context), void *context)
{
    static const struct ipc_op ops[] = {{"join", serve_join}, {0}};
    static const struct ipc_service service = {ops, on_handler_gone};
    struct dispatcher *dispatcher = xcalloc(1, sizeof *dispatcher);

    dispatcher->worker = worker;
    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        TAILQ_INIT(&dispatcher->queues[lane]);
    timer_init(&dispatcher->soon, worker->loop, drain, dispatcher);
    dispatcher->server =
        ipc_server_new(worker->loop, worker_socket(worker, ENDPOINT_HANDLERS), &service, dispatcher);
    ipc_server_when_full(dispatcher->server, make_room, context);
    worker_report_total(worker, "requests", &dispatcher->served);
    worker_report(worker, "waiting", &dispatcher->waiting);
    worker_report(worker, "queued_bytes", &dispatcher->bytes);
    worker_report(worker, "unsent_bytes", &dispatcher->unsent);
    worker_report_durations(worker, "sign_in", &dispatcher->sign_ins);
    worker_report_durations(worker, "publish", &dispatcher->publications);
    worker_report_durations(worker, "request", &dispatcher->others);
    worker_report_total(worker, "requests_repeated", &dispatcher->repeated);
    worker_report_total(worker, "pillars_deferred", &dispatcher->pillars_deferred);
    worker_report_total(worker, "replies_deferred", &dispatcher->replies_deferred);
    worker_report_total(worker, "abandoned_dropped", &dispatcher->dropped);
    return dispatcher;
}

void dispatcher_stop(struct dispatcher *dispatcher)
{
    dispatcher->is_stopping = true;
}

void dispatcher_free(struct dispatcher *dispatcher)
{
    struct routed_request *routed;
    struct routed_request *next;

    ipc_server_free(dispatcher->server);
    LIST_FOREACH_SAFE(routed, &dispatcher->open, open, next) {
        stop_waiting(routed);
        routed->refusal = REFUSAL_UNAVAILABLE;
        finish(routed, NULL, "the master is stopping");
    }
    timer_stop(&dispatcher->soon);
    free(dispatcher);
}
