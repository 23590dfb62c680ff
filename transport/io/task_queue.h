/* Tasks that run a few at a time, in the order in which they came. */
#pragma once

#include <bsd/sys/queue.h>

#include "transport/io/task.h"

/* Part of its owner's struct, which may report the two counts. */
struct task_queue {
    struct ev_loop *loop;
    size_t width;
    TAILQ_HEAD(queued_tasks, queued_task) waiting;
    struct queued_tasks running;
    size_t waiting_count;
    size_t running_count;
    void (*starting)(void *context); /* optional: called when a task's wait is over */
};

void task_queue_init(struct task_queue *queue, struct ev_loop *loop, size_t width);
/* The queue's tasks fail, with `why`. */
void task_queue_close(struct task_queue *queue, const char *why);
/* With 0, tasks wait. */
void task_queue_set_width(struct task_queue *queue, size_t width);

/* As task_start. The time counts from the task's own start. The result lasts until `done` is called. */
struct queued_task *task_queue_add(struct task_queue *queue, double timeout, task_work *work, task_done *done,
                                   void *context);
/* A task that is still waiting fails, with `why`. False if it has started, and so goes on. */
bool task_queue_drop(struct queued_task *queued, const char *why);
/* As task_queue_drop, but a task that has started is killed. */
void task_queue_cancel(struct queued_task *queued, const char *why);
