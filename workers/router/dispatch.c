#include "workers/router/dispatch.h"

#include <stdlib.h>

#include "common/base/clock.h"
#include "store/jid.h"

enum {
    SIGN_IN_SEAT = 0,
    PUBLISH_SEAT = 1,
    /* Enough to keep the handler busy, while the rest stay here for whoever falls idle. */
    SIGN_INS_AT_ONCE = 4,
};

/* A handler's place, kept while one process follows another. */
struct seat {
    struct dispatcher *dispatcher;
    struct ipc *handler;
    size_t errands;
};

struct dispatcher {
    const struct config *config;
    struct ipc_server *server;
    struct seat seats[JID_MAKERS];
    TAILQ_HEAD(, errand) queues[LANE_COUNT];
    size_t waiting;
    size_t bytes; /* of errands waiting or with a handler */
    size_t served;
    size_t refused;
    struct histogram durations[LANE_COUNT];
};

static struct seat *least_busy(struct dispatcher *dispatcher)
{
    struct seat *best = NULL;

    for (size_t i = SIGN_IN_SEAT + 1; i < COUNT_OF(dispatcher->seats); i++) {
        struct seat *seat = &dispatcher->seats[i];

        if (seat->handler && (!best || seat->errands < best->errands))
            best = seat;
    }
    return best;
}

static struct seat *choose_seat(struct dispatcher *dispatcher, enum lane lane)
{
    struct seat *own = &dispatcher->seats[lane == LANE_SIGN_IN ? SIGN_IN_SEAT : PUBLISH_SEAT];
    struct seat *other = least_busy(dispatcher);

    if (lane == LANE_GENERAL)
        return other;
    if (own->handler && (lane == LANE_PUBLISH || own->errands < SIGN_INS_AT_ONCE))
        return own;
    return lane == LANE_SIGN_IN && other && other->errands == 0 ? other : NULL;
}

static void finish(struct dispatcher *dispatcher, struct errand *errand, const struct value *result,
                   const char *failure)
{
    dispatcher->bytes -= errand->size;
    errand->done(errand->context, result, failure);
}

static struct errand *take_first(struct dispatcher *dispatcher, enum lane lane)
{
    struct errand *errand = TAILQ_FIRST(&dispatcher->queues[lane]);

    TAILQ_REMOVE(&dispatcher->queues[lane], errand, link);
    dispatcher->waiting--;
    return errand;
}

static void on_answer(void *context, const struct value *result, const char *failure);

static void drain(struct dispatcher *dispatcher)
{
    for (int lane = LANE_COUNT - 1; lane >= 0; lane--) {
        struct seat *seat;

        while (!TAILQ_EMPTY(&dispatcher->queues[lane]) && (seat = choose_seat(dispatcher, lane))) {
            struct errand *errand = take_first(dispatcher, lane);

            if (errand->abandoned && lane == LANE_SIGN_IN) {
                finish(dispatcher, errand, NULL, "the minion has gone");
                continue;
            }
            errand->seat = seat;
            seat->errands++;
            ipc_call(seat->handler, errand->op, errand->body, on_answer, errand);
        }
    }
}

static void on_answer(void *context, const struct value *result, const char *failure)
{
    struct errand *errand = context;
    struct seat *seat = errand->seat;

    seat->errands--;
    seat->dispatcher->served++;
    histogram_add(&seat->dispatcher->durations[errand->lane], clock_steady() - errand->submitted);
    finish(seat->dispatcher, errand, result, failure);
    /* A failure may be the handler's death, and its seat is not cleared yet. */
    if (result)
        drain(seat->dispatcher);
}

void dispatcher_submit(struct dispatcher *dispatcher, struct errand *errand)
{
    if (dispatcher->bytes > dispatcher->config->request_queue_bytes) {
        dispatcher->refused++;
        errand->done(errand->context, NULL, "the master is busy: its request_queue_bytes are full");
        return;
    }
    dispatcher->bytes += errand->size;
    dispatcher->waiting++;
    errand->submitted = clock_steady();
    TAILQ_INSERT_TAIL(&dispatcher->queues[errand->lane], errand, link);
    drain(dispatcher);
}

static void serve_join(void *owner, struct ipc_request *request)
{
    struct dispatcher *dispatcher = owner;
    size_t index = (size_t)value_whole(request->body, 0) % COUNT_OF(dispatcher->seats);

    dispatcher->seats[index].handler = request->from;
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

    dispatcher->config = worker->config;
    for (size_t i = 0; i < COUNT_OF(dispatcher->seats); i++)
        dispatcher->seats[i].dispatcher = dispatcher;
    for (int lane = 0; lane < LANE_COUNT; lane++)
        TAILQ_INIT(&dispatcher->queues[lane]);
    dispatcher->server =
        ipc_server_new(worker->loop, worker_socket(worker, ENDPOINT_HANDLERS), &service, dispatcher);
    worker_report_total(worker, "requests", &dispatcher->served);
    worker_report(worker, "waiting", &dispatcher->waiting);
    worker_report(worker, "queued_bytes", &dispatcher->bytes);
    worker_report_durations(worker, "sign_in", &dispatcher->durations[LANE_SIGN_IN]);
    worker_report_durations(worker, "publish", &dispatcher->durations[LANE_PUBLISH]);
    worker_report_durations(worker, "request", &dispatcher->durations[LANE_GENERAL]);
    worker_report_total(worker, "refused_as_busy", &dispatcher->refused);
    return dispatcher;
}

void dispatcher_free(struct dispatcher *dispatcher)
{
    ipc_server_free(dispatcher->server);
    for (int lane = 0; lane < LANE_COUNT; lane++) {
        while (!TAILQ_EMPTY(&dispatcher->queues[lane]))
            finish(dispatcher, take_first(dispatcher, lane), NULL, "the master is stopping");
    }
    free(dispatcher);
}
