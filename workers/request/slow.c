#include "workers/request/slow.h"

#include <stdlib.h>

#include "transport/io/task.h"

enum {
    CHILDREN_AT_ONCE = 4,
};

struct chore {
    TAILQ_ENTRY(chore) link;
    struct request *request;
    double timeout;
    slow_work *work;
    slow_done *done;
    struct task *task;
};

TAILQ_HEAD(chores, chore);

/* The queue needs no bound of its own: its requests count against the router's request_queue_bytes. */
struct slow_lane {
    struct ev_loop *loop;
    struct chores waiting;
    struct chores running;
    size_t waiting_count;
    size_t running_count;
};

static struct value *work_in_child(void *context, struct arena *arena, struct error *err)
{
    const struct chore *chore = context;

    return chore->work(chore->request, arena, err);
}

static void on_task_done(void *context, const struct value *result, const char *failure);

static void start_waiting(struct slow_lane *lane)
{
    while (lane->running_count < CHILDREN_AT_ONCE && !TAILQ_EMPTY(&lane->waiting)) {
        struct chore *chore = TAILQ_FIRST(&lane->waiting);

        TAILQ_REMOVE(&lane->waiting, chore, link);
        TAILQ_INSERT_TAIL(&lane->running, chore, link);
        lane->waiting_count--;
        lane->running_count++;
        chore->task = task_start(lane->loop, chore->timeout, work_in_child, on_task_done, chore);
    }
}

static void on_task_done(void *context, const struct value *result, const char *failure)
{
    struct chore *chore = context;
    struct slow_lane *lane = chore->request->handler->slow;

    TAILQ_REMOVE(&lane->running, chore, link);
    lane->running_count--;
    chore->done(chore->request, result, failure);
    start_waiting(lane);
}

void slow_run(struct request *request, double timeout, slow_work *work, slow_done *done)
{
    struct slow_lane *lane = request->handler->slow;
    struct chore *chore = arena_alloc(request->arena, sizeof *chore);

    *chore = (struct chore){.request = request, .timeout = timeout, .work = work, .done = done};
    TAILQ_INSERT_TAIL(&lane->waiting, chore, link);
    lane->waiting_count++;
    start_waiting(lane);
}

struct slow_lane *slow_lane_new(struct worker *worker)
{
    struct slow_lane *lane = xcalloc(1, sizeof *lane);

    lane->loop = worker->loop;
    TAILQ_INIT(&lane->waiting);
    TAILQ_INIT(&lane->running);
    worker_report(worker, "slow_running", &lane->running_count);
    worker_report(worker, "slow_waiting", &lane->waiting_count);
    return lane;
}

void slow_lane_free(struct slow_lane *lane)
{
    struct chore *chore;
    struct chore *next;

    TAILQ_CONCAT(&lane->running, &lane->waiting, link);
    TAILQ_FOREACH_SAFE(chore, &lane->running, link, next) {
        task_cancel(chore->task);
        chore->done(chore->request, NULL, "the handler is stopping");
    }
    free(lane);
}
