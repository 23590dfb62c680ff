#include "workers/request/slow.h"

#include <stdlib.h>

#include "transport/io/lane.h"

enum {
    CHILDREN_AT_ONCE = 4,
};

struct chore {
    struct request *request;
    slow_work *work;
    slow_done *done;
};

/* The queue needs no bound of its own: its requests count against the router's request_queue_bytes. */
struct slow_lane {
    struct lane lane;
};

static struct value *work_in_child(void *context, struct arena *arena, struct error *err)
{
    const struct chore *chore = context;

    return chore->work(chore->request, arena, err);
}

static void on_done(void *context, const struct value *result, const char *failure)
{
    const struct chore *chore = context;

    chore->done(chore->request, result, failure);
}

void slow_run(struct request *request, double timeout, slow_work *work, slow_done *done)
{
    struct chore *chore = arena_alloc(request->arena, sizeof *chore);

    *chore = (struct chore){request, work, done};
    lane_add(&request->handler->slow->lane, timeout, work_in_child, on_done, chore);
}

struct slow_lane *slow_lane_new(struct worker *worker)
{
    struct slow_lane *slow = xmalloc(sizeof *slow);

    lane_init(&slow->lane, worker->loop, CHILDREN_AT_ONCE);
    worker_report(worker, "slow_running", &slow->lane.running_count);
    worker_report(worker, "slow_waiting", &slow->lane.waiting_count);
    return slow;
}

void slow_lane_free(struct slow_lane *slow)
{
    lane_close(&slow->lane, "the handler is stopping");
    free(slow);
}
