#include "workers/request/slow.h"

#include <stdlib.h>

#include "common/base/log.h"
#include "transport/io/lane.h"

#define SENDER_HAS_GONE "its sender has gone"

enum {
    CHILDREN_AT_ONCE = 4,
};

struct slow_request {
    struct request *request;
    slow_work *work;
    slow_done *done;
    struct lane_turn *turn;
};

/* The queues need no bound of their own: their requests count against the router's request_queue_bytes. */
struct slow_lanes {
    struct lane lanes[SLOW_KINDS];
    size_t running;
    size_t waiting;
    size_t dropped;
    double last_drop;
};

static struct value *work_in_child(void *context, struct arena *arena, struct error *err)
{
    const struct slow_request *slow = context;

    return slow->work(slow->request, arena, err);
}

static void on_starting(void *context)
{
    const struct slow_request *slow = context;

    request_report_stage(slow->request, STAGE_RUNS_IN_LANE);
}

static void on_done(void *context, const struct value *result, const char *failure)
{
    const struct slow_request *slow = context;

    slow->request->routed->abandoned = NULL;
    slow->done(slow->request, result, failure);
}

static void count_drop(struct slow_lanes *lanes)
{
    lanes->dropped++;
    if (log_is_news(&lanes->last_drop))
        log_warning("Dropping slow requests, such as pillars, whose senders have stopped waiting");
}

static void on_abandoned(void *context)
{
    const struct slow_request *slow = context;
    struct slow_lanes *lanes = slow->request->handler->slow;

    if (lane_drop(slow->turn, SENDER_HAS_GONE))
        count_drop(lanes);
}

void slow_run(struct request *request, enum slow_kind kind, double timeout, slow_work *work, slow_done *done)
{
    struct lane *lane = &request->handler->slow->lanes[kind];
    struct slow_request *slow = arena_alloc(request->arena, sizeof *slow);

    if (request->routed->is_abandoned) {
        count_drop(request->handler->slow);
        done(request, NULL, SENDER_HAS_GONE);
        return;
    }
    if (lane->running_count == lane->width || lane->waiting_count)
        request_report_stage(request, STAGE_WAITS_IN_LANE);
    *slow = (struct slow_request){request, work, done};
    slow->turn = lane_add(lane, timeout, work_in_child, on_done, slow);
    request->routed->abandoned = on_abandoned;
    request->routed->abandoned_context = slow;
}

static void add_up(void *context)
{
    struct slow_lanes *slow = context;

    slow->running = 0;
    slow->waiting = 0;
    for (size_t kind = 0; kind < SLOW_KINDS; kind++) {
        slow->running += slow->lanes[kind].running_count;
        slow->waiting += slow->lanes[kind].waiting_count;
    }
}

struct slow_lanes *slow_lanes_new(struct worker *worker)
{
    struct slow_lanes *slow = xcalloc(1, sizeof *slow);

    for (size_t kind = 0; kind < SLOW_KINDS; kind++) {
        lane_init(&slow->lanes[kind], worker->loop, CHILDREN_AT_ONCE);
        slow->lanes[kind].starting = on_starting;
    }
    worker_before_report(worker, add_up, slow);
    worker_report(worker, "slow_running", &slow->running);
    worker_report(worker, "slow_waiting", &slow->waiting);
    worker_report_total(worker, "abandoned_dropped", &slow->dropped);
    return slow;
}

void slow_lanes_free(struct slow_lanes *slow)
{
    for (size_t kind = 0; kind < SLOW_KINDS; kind++)
        lane_close(&slow->lanes[kind], "the handler is stopping");
    free(slow);
}
