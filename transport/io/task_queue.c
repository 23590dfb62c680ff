#include "transport/io/task_queue.h"

#include <stdlib.h>

struct queued_task {
    TAILQ_ENTRY(queued_task) link;
    struct task_queue *task_queue;
    double timeout;
    task_work *work;
    task_done *done;
    void *context;
    struct task *task;
};

static struct value *work_in_child(void *context, struct arena *arena, struct error *err)
{
    const struct queued_task *turn = context;

    return turn->work(turn->context, arena, err);
}

static void on_task_done(void *context, const struct value *result, const char *failure);

static void start_waiting(struct task_queue *task_queue)
{
    while (task_queue->running_count < task_queue->width && !TAILQ_EMPTY(&task_queue->waiting)) {
        struct queued_task *turn = TAILQ_FIRST(&task_queue->waiting);

        TAILQ_REMOVE(&task_queue->waiting, turn, link);
        TAILQ_INSERT_TAIL(&task_queue->running, turn, link);
        task_queue->waiting_count--;
        task_queue->running_count++;
        if (task_queue->starting)
            task_queue->starting(turn->context);
        turn->task = task_start(task_queue->loop, turn->timeout, work_in_child, on_task_done, turn);
    }
}

static void on_task_done(void *context, const struct value *result, const char *failure)
{
    struct queued_task *turn = context;
    struct task_queue *task_queue = turn->task_queue;

    TAILQ_REMOVE(&task_queue->running, turn, link);
    task_queue->running_count--;
    turn->done(turn->context, result, failure);
    free(turn);
    start_waiting(task_queue);
}

struct queued_task *task_queue_add(struct task_queue *task_queue, double timeout, task_work *work,
                                   task_done *done, void *context)
{
    struct queued_task *turn = xmalloc(sizeof *turn);

    *turn = (struct queued_task){
        .task_queue = task_queue, .timeout = timeout, .work = work, .done = done, .context = context};
    TAILQ_INSERT_TAIL(&task_queue->waiting, turn, link);
    task_queue->waiting_count++;
    start_waiting(task_queue);
    return turn;
}

bool task_queue_drop(struct queued_task *turn, const char *why)
{
    if (turn->task)
        return false;
    TAILQ_REMOVE(&turn->task_queue->waiting, turn, link);
    turn->task_queue->waiting_count--;
    turn->done(turn->context, NULL, why);
    free(turn);
    return true;
}

void task_queue_cancel(struct queued_task *turn, const char *why)
{
    if (task_queue_drop(turn, why))
        return;
    task_cancel(turn->task);
    on_task_done(turn, NULL, why);
}

void task_queue_set_width(struct task_queue *task_queue, size_t width)
{
    task_queue->width = width;
    start_waiting(task_queue);
}

void task_queue_init(struct task_queue *task_queue, struct ev_loop *loop, size_t width)
{
    *task_queue = (struct task_queue){loop, width};
    TAILQ_INIT(&task_queue->waiting);
    TAILQ_INIT(&task_queue->running);
}

void task_queue_close(struct task_queue *task_queue, const char *why)
{
    struct queued_tasks ending = TAILQ_HEAD_INITIALIZER(ending);
    struct queued_task *turn;
    struct queued_task *next;

    TAILQ_CONCAT(&ending, &task_queue->running, link);
    TAILQ_CONCAT(&ending, &task_queue->waiting, link);
    task_queue_init(task_queue, task_queue->loop, 0);
    TAILQ_FOREACH_SAFE(turn, &ending, link, next) {
        task_cancel(turn->task);
        turn->done(turn->context, NULL, why);
        free(turn);
    }
}
