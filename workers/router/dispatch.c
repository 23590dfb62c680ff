#include "workers/router/dispatch.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "store/jid.h"

enum {
    SIGN_IN_SEAT = 0,
    PUBLISH_SEAT = 1,
    /* Enough to keep the handler busy, while the rest stay here for whoever falls idle. */
    SIGN_INS_AT_ONCE = 4,
    /* So that a job finds little ahead of it. */
    MOST_BEFORE_PUBLISHING = 16,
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
/* Of request_queue_bytes, for replies that their peers have not taken yet. */
static const double SHARE_OF_REPLIES = 0.5;

/* A handler's place, kept while one process follows another. */
struct seat {
    struct ipc *handler;
    size_t errands;
};

struct dispatcher {
    struct worker *worker;
    struct ipc_server *server;
    struct seat seats[JID_MAKERS];
    TAILQ_HEAD(, errand) queues[LANE_COUNT];
    size_t with_handlers[LANE_COUNT]; /* bytes, or for pillars their number */
    LIST_HEAD(, errand) open;
    size_t unsent;
    struct timer soon; /* to drain */
    bool is_stopping;

    size_t waiting;
    size_t bytes; /* of open errands */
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

static struct seat *least_busy(struct dispatcher *dispatcher, size_t first)
{
    struct seat *best = NULL;

    for (size_t i = first; i < COUNT_OF(dispatcher->seats); i++) {
        struct seat *seat = &dispatcher->seats[i];

        if (seat->handler && (!best || seat->errands < best->errands))
            best = seat;
    }
    return best;
}

static struct seat *choose_seat(struct dispatcher *dispatcher, enum lane lane)
{
    struct seat *own = &dispatcher->seats[lane == LANE_SIGN_IN ? SIGN_IN_SEAT : PUBLISH_SEAT];
    struct seat *other = least_busy(dispatcher, PUBLISH_SEAT);

    if (lane == LANE_PUBLISH)
        return own->handler ? own : NULL;
    if (lane == LANE_SIGN_IN && own->handler && own->errands < SIGN_INS_AT_ONCE)
        return own;
    if (lane == LANE_SIGN_IN)
        return other && other->errands == 0 ? other : NULL;

    bool spares_own =
        lane == LANE_LARGE || lane == LANE_LARGE_REPLY || own->errands >= MOST_BEFORE_PUBLISHING;
    struct seat *apart = spares_own ? least_busy(dispatcher, PUBLISH_SEAT + 1) : NULL;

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
static bool is_deferred(const struct errand *errand)
{
    return errand->lane == LANE_PILLAR || errand->lane == LANE_LARGE_REPLY;
}

static void leave_window(struct errand *errand)
{
    errand->dispatcher->with_handlers[errand->lane] -= errand->in_window;
    errand->in_window = 0;
}

static void enqueue(struct errand *errand)
{
    errand->state = ERRAND_QUEUED;
    errand->dispatcher->waiting++;
    TAILQ_INSERT_TAIL(&errand->dispatcher->queues[errand->lane], errand, link);
}

static void stop_waiting(struct errand *errand)
{
    timer_stop(&errand->delay);
    if (errand->state != ERRAND_QUEUED)
        return;
    errand->dispatcher->waiting--;
    TAILQ_REMOVE(&errand->dispatcher->queues[errand->lane], errand, link);
}

static void finish(struct errand *errand, const struct value *result, const char *failure)
{
    errand->dispatcher->bytes -= errand->size;
    LIST_REMOVE(errand, open);
    errand->done(errand->context, result, failure);
}

static void drop(struct errand *errand)
{
    errand->dispatcher->dropped++;
    if (!errand->dispatcher->is_stopping && log_is_news(&errand->dispatcher->last_drop))
        log_warning("Dropping requests whose senders have stopped waiting");
    finish(errand, NULL, "its sender has gone");
}

static void tell_of_change(const struct errand *errand)
{
    if (errand->changed)
        errand->changed(errand->context);
}

static void on_progress(void *context, const struct value *news)
{
    struct errand *errand = context;

    if (value_is(news, VALUE_TEXT)) {
        map_set(errand->body, "jid", value_copy(errand->body->arena, news));
    } else if (value_whole(news, 0) == STAGE_UNREPEATABLE) {
        errand->is_unrepeatable = true;
    } else {
        errand->stage = (enum request_stage)value_whole(news, 0);
        tell_of_change(errand);
        if (errand->lane != LANE_MEDIUM && errand->lane != LANE_LARGE)
            return;
        leave_window(errand);
        timer_after(&errand->dispatcher->soon, 0);
    }
}

static bool is_last_try(const struct errand *errand)
{
    if (errand->sender_gives_up)
        return errand->retries && clock_steady() - errand->first_retry > LONGEST_RETRYING;
    return errand->retries >= USUAL_RETRIES;
}

static void on_answer(void *context, const struct value *result, const char *failure);

static void hand_over(struct errand *errand, struct seat *seat)
{
    stop_waiting(errand);
    errand->state = ERRAND_WITH_HANDLER;
    errand->stage = STAGE_QUEUED;
    errand->seat = seat;
    errand->handler = seat->handler;
    errand->in_window = errand->lane == LANE_PILLAR ? 1 : errand->size + errand->reply_size;
    errand->dispatcher->with_handlers[errand->lane] += errand->in_window;
    seat->errands++;
    if (is_last_try(errand))
        map_set(errand->body, "last_try", value_bool(true));
    errand->call =
        ipc_call(seat->handler, errand->is_local ? "local" : "remote", errand->body, on_answer, errand);
    ipc_on_progress(errand->call, on_progress);
    if (errand->is_abandoned)
        ipc_abandon(seat->handler, errand->call);
}

static void drain(void *owner)
{
    struct dispatcher *dispatcher = owner;

    for (enum lane lane = 0; lane < LANE_COUNT; lane++) {
        struct seat *seat;

        while (!TAILQ_EMPTY(&dispatcher->queues[lane]) && has_room(dispatcher, lane) &&
               (seat = choose_seat(dispatcher, lane)))
            hand_over(TAILQ_FIRST(&dispatcher->queues[lane]), seat);
    }
}

static void on_delay_over(void *owner)
{
    struct errand *errand = owner;

    enqueue(errand);
    drain(errand->dispatcher);
}

static void repeat(struct errand *errand, const char *why, bool may_have_acted)
{
    struct dispatcher *dispatcher = errand->dispatcher;

    if (errand->is_unwanted || dispatcher->is_stopping) {
        drop(errand);
        return;
    }
    dispatcher->repeated++;
    if (log_is_news(&dispatcher->last_repeat))
        log_warning("Keeping requests for another try: %s", why);
    if (may_have_acted)
        map_set(errand->body, "repeat", value_bool(true));
    if (!errand->retries)
        errand->first_retry = clock_steady();
    errand->state = ERRAND_DELAYED;
    errand->stage = STAGE_QUEUED;
    timer_after(&errand->delay, fmin(ldexp(FIRST_DELAY, errand->retries++), LONGEST_DELAY));
    tell_of_change(errand);
}

static void defer(struct errand *errand, enum lane lane)
{
    if (errand->is_abandoned) {
        drop(errand);
        return;
    }
    map_set(errand->body, "deferred", value_bool(true));
    errand->lane = lane;
    errand->stage = STAGE_QUEUED;
    enqueue(errand);
    tell_of_change(errand);
}

static void defer_pillar(struct errand *errand)
{
    errand->dispatcher->pillars_deferred++;
    if (log_is_news(&errand->dispatcher->last_pillar_deferred))
        log_info("Pillars are asked for faster than they are compiled, so they wait their turn");
    defer(errand, LANE_PILLAR);
}

static bool lacks_room_for_reply(const struct errand *errand, size_t reply_size)
{
    const struct dispatcher *dispatcher = errand->dispatcher;

    return reply_size > ROUTING_LARGE && !errand->is_local && !errand->is_abandoned &&
           !errand->is_unrepeatable && errand->lane != LANE_LARGE_REPLY &&
           !(has_room_for_reply(dispatcher) && TAILQ_EMPTY(&dispatcher->queues[LANE_LARGE_REPLY]));
}

/* A request is sealed, so only its reply shows that it needs room. */
static void defer_reply(struct errand *errand, size_t reply_size)
{
    struct dispatcher *dispatcher = errand->dispatcher;

    dispatcher->replies_deferred++;
    if (log_is_news(&dispatcher->last_reply_deferred))
        log_warning("Minions take files and pillars more slowly than they ask for them, so further ones wait "
                    "for room in request_queue_bytes");
    errand->reply_size = reply_size;
    defer(errand, LANE_LARGE_REPLY);
}

static void count_served(const struct errand *errand)
{
    struct dispatcher *dispatcher = errand->dispatcher;
    struct histogram *durations = errand->lane == LANE_SIGN_IN   ? &dispatcher->sign_ins
                                  : errand->lane == LANE_PUBLISH ? &dispatcher->publications
                                                                 : &dispatcher->others;

    dispatcher->served++;
    histogram_add(durations, clock_steady() - errand->arrived);
}

static void on_answer(void *context, const struct value *result, const char *failure)
{
    struct errand *errand = context;
    struct dispatcher *dispatcher = errand->dispatcher;
    bool has_died = !result && !ipc_is_connected(errand->handler);
    const char *retry = map_cstring(result, "retry");
    size_t reply_size = value_content(map_get(result, "reply")).len;

    errand->seat->errands--;
    leave_window(errand);
    if (has_died && !errand->is_unrepeatable && ++errand->deaths < MOST_DEATHS) {
        repeat(errand, "their handler has ended", true);
    } else if (retry) {
        repeat(errand, retry, value_truthy(map_get(result, "may_have_acted")));
    } else if (map_get(result, "defer")) {
        defer_pillar(errand);
    } else if (lacks_room_for_reply(errand, reply_size)) {
        defer_reply(errand, reply_size);
    } else {
        count_served(errand);
        finish(errand, result, has_died ? "the handler that had the request has ended" : failure);
    }
    /* A dead handler's seat is not cleared yet. */
    if (!has_died)
        drain(dispatcher);
}

void dispatcher_submit(struct dispatcher *dispatcher, struct errand *errand)
{
    errand->dispatcher = dispatcher;
    timer_init(&errand->delay, dispatcher->worker->loop, on_delay_over, errand);
    LIST_INSERT_HEAD(&dispatcher->open, errand, open);
    dispatcher->bytes += errand->size;
    enqueue(errand);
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
    const struct errand *errand;

    LIST_FOREACH(errand, &dispatcher->open, open) {
        if (!errand->is_local && !errand->is_unrepeatable && !errand_is_slow(errand))
            oldest = fmin(oldest, errand->arrived);
    }
    return oldest;
}

void errand_abandon(struct errand *errand, bool may_be_result)
{
    errand->is_abandoned = true;
    errand->is_unwanted = !may_be_result || is_deferred(errand);
    if (errand->state == ERRAND_WITH_HANDLER) {
        ipc_abandon(errand->handler, errand->call);
    } else if (errand->is_unwanted) {
        stop_waiting(errand);
        drop(errand);
    }
}

bool errand_is_slow(const struct errand *errand)
{
    return errand->stage != STAGE_QUEUED || is_deferred(errand) || errand->retries > USUAL_RETRIES;
}

static void serve_join(void *owner, struct ipc_request *request)
{
    struct dispatcher *dispatcher = owner;
    struct seat *seat =
        &dispatcher->seats[(size_t)value_whole(request->body, 0) % COUNT_OF(dispatcher->seats)];

    seat->handler = request->from;
    ipc_reply(request, NULL);
    drain(dispatcher);
}

static void on_handler_gone(void *owner, struct ipc *handler)
{
    struct dispatcher *dispatcher = owner;

    for (size_t i = 0; i < COUNT_OF(dispatcher->seats); i++) {
        if (dispatcher->seats[i].handler == handler)
            dispatcher->seats[i].handler = NULL;
    }
    drain(dispatcher);
}

struct dispatcher *dispatcher_new(struct worker *worker)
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
    struct errand *errand;
    struct errand *next;

    ipc_server_free(dispatcher->server);
    LIST_FOREACH_SAFE(errand, &dispatcher->open, open, next) {
        stop_waiting(errand);
        finish(errand, NULL, "the master is stopping");
    }
    timer_stop(&dispatcher->soon);
    free(dispatcher);
}
