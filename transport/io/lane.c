#include "transport/io/lane.h"

#include <stdlib.h>

struct lane_turn {
    TAILQ_ENTRY(lane_turn) link;
    struct lane *lane;
    double timeout;
    task_work *work;
    task_done *done;
    void *context;
    struct task *task;
};

static struct value *work_in_child(void *context, struct arena *arena, struct error *err)
{
    const struct lane_turn *turn = context;

    return turn->work(turn->context, arena, err);
}

static void on_task_done(void *context, const struct value *result, const char *failure);

static void start_waiting(struct lane *lane)
{
    while (lane->running_count < lane->width && !TAILQ_EMPTY(&lane->waiting)) {
        struct lane_turn *turn = TAILQ_FIRST(&lane->waiting);

        TAILQ_REMOVE(&lane->waiting, turn, link);
        TAILQ_INSERT_TAIL(&lane->running, turn, link);
        lane->waiting_count--;
        lane->running_count++;
        if (lane->starting)
            lane->starting(turn->context);
        turn->task = task_start(lane->loop, turn->timeout, work_in_child, on_task_done, turn);
    }
}

static void on_task_done(void *context, const struct value *result, const char *failure)
{
    struct lane_turn *turn = context;
    struct lane *lane = turn->lane;

    TAILQ_REMOVE(&lane->running, turn, link);
    lane->running_count--;
    turn->done(turn->context, result, failure);
    free(turn);
    start_waiting(lane);
}

struct lane_turn *lane_add(struct lane *lane, double timeout, task_work *work, task_done *done, void *context)
{
    struct lane_turn *turn = xmalloc(sizeof *turn);

    *turn =
        (struct lane_turn){.lane = lane, .timeout = timeout, .work = work, .done = done, .context = context};
    TAILQ_INSERT_TAIL(&lane->waiting, turn, link);
    lane->waiting_count++;
    start_waiting(lane);
    return turn;
}

bool lane_drop(struct lane_turn *turn, const char *why)
{
    if (turn->task)
        return false;
    TAILQ_REMOVE(&turn->lane->waiting, turn, link);
    turn->lane->waiting_count--;
    turn->done(turn->context, NULL, why);
    free(turn);
    return true;
}

void lane_cancel(struct lane_turn *turn, const char *why)
{
    if (lane_drop(turn, why))
        return;
    task_cancel(turn->task);
    on_task_done(turn, NULL, why);
}

void lane_set_width(struct lane *lane, size_t width)
{
    lane->width = width;
    start_waiting(lane);
}

void lane_init(struct lane *lane, struct ev_loop *loop, size_t width)
{
    *lane = (struct lane){loop, width};
    TAILQ_INIT(&lane->waiting);
    TAILQ_INIT(&lane->running);
}

void lane_close(struct lane *lane, const char *why)
{
    struct lane_turns ending = TAILQ_HEAD_INITIALIZER(ending);
    struct lane_turn *turn;
    struct lane_turn *next;

    TAILQ_CONCAT(&ending, &lane->running, link);
    TAILQ_CONCAT(&ending, &lane->waiting, link);
    lane_init(lane, lane->loop, 0);
    TAILQ_FOREACH_SAFE(turn, &ending, link, next) {
        task_cancel(turn->task);
        turn->done(turn->context, NULL, why);
        free(turn);
    }
}
