#include "transport/io/task_queue.h"

#include <stdlib.h>

struct queued_task {
    TAILQ_ENTRY(queued_task) link;
    struct task_queue *queue;
    double timeout;
    task_work *work;
    task_done *done;
    void *context;
    struct task *task;
};

static struct value *work_in_child(void *context, struct arena *arena, struct error *err)
{
    const struct queued_task *queued = context;

    return queued->work(queued->context, arena, err);
}

static void on_task_done(void *context, const struct value *result, const char *failure);

static void start_waiting(struct task_queue *queue)
{
    while (queue->running_count < queue->width && !TAILQ_EMPTY(&queue->waiting)) {
        struct queued_task *queued = TAILQ_FIRST(&queue->waiting);

        TAILQ_REMOVE(&queue->waiting, queued, link);
        TAILQ_INSERT_TAIL(&queue->running, queued, link);
        queue->waiting_count--;
        queue->running_count++;
        if (queue->starting)
            queue->starting(queued->context);
        queued->task = task_start(queue->loop, queued->timeout, work_in_child, on_task_done, queued);
    }
}

static void on_task_done(void *context, const struct value *result, const char *failure)
{
    struct queued_task *queued = context;
    struct task_queue *queue = queued->queue;

    TAILQ_REMOVE(&queue->running, queued, link);
    queue->running_count--;
    queued->done(queued->context, result, failure);
    free(queued);
    start_waiting(queue);
}

struct queued_task *task_queue_add(struct task_queue *queue, double timeout, task_work *work, task_done *done,
                                   void *context)
{
    struct queued_task *queued = xmalloc(sizeof *queued);

    *queued = (struct queued_task){
        .queue = queue, .timeout = timeout, .work = work, .done = done, .context = context};
    TAILQ_INSERT_TAIL(&queue->waiting, queued, link);
    queue->waiting_count++;
    start_waiting(queue);
    return queued;
}

bool task_queue_drop(struct queued_task *queued, const char *why)
{
    if (queued->task)
        return false;
    TAILQ_REMOVE(&queued->queue->waiting, queued, link);
    queued->queue->waiting_count--;
    queued->done(queued->context, NULL, why);
    free(queued);
    return true;
}

void task_queue_cancel(struct queued_task *queued, const char *why)
{
    if (task_queue_drop(queued, why))
        return;
    task_cancel(queued->task);
    on_task_done(queued, NULL, why);
}

void task_queue_set_width(struct task_queue *queue, size_t width)
{
    queue->width = width;
    start_waiting(queue);
}

void task_queue_init(struct task_queue *queue, struct ev_loop *loop, size_t width)
{
    *queue = (struct task_queue){loop, width};
    TAILQ_INIT(&queue->waiting);
    TAILQ_INIT(&queue->running);
}

void task_queue_close(struct task_queue *queue, const char *why)
{
    struct queued_tasks ending = TAILQ_HEAD_INITIALIZER(ending);
    struct queued_task *queued;
    struct queued_task *next;

    TAILQ_CONCAT(&ending, &queue->running, link);
    TAILQ_CONCAT(&ending, &queue->waiting, link);
    task_queue_init(queue, queue->loop, 0);
    TAILQ_FOREACH_SAFE(queued, &ending, link, next) {
        task_cancel(queued->task);
        queued->done(queued->context, NULL, why);
        free(queued);
    }
}
