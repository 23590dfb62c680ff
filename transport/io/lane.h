/* Tasks that run a few at a time, in the order in which they came. */
#pragma once

#include <bsd/sys/queue.h>

#include "transport/io/task.h"

/* Part of its owner's struct, which may report the two counts. */
struct lane {
    struct ev_loop *loop;
    size_t width;
    TAILQ_HEAD(lane_turns, lane_turn) waiting;
    struct lane_turns running;
    size_t waiting_count;
    size_t running_count;
    void (*starting)(void *context); /* its owner may set it, to hear when a task's wait is over */
};

void lane_init(struct lane *lane, struct ev_loop *loop, size_t width);
/* Its tasks fail, with `why`. */
void lane_close(struct lane *lane, const char *why);
/* With 0, tasks wait. */
void lane_set_width(struct lane *lane, size_t width);

/* As task_start. The time counts from the task's own start. The result lasts until `done` is called. */
struct lane_turn *lane_add(struct lane *lane, double timeout, task_work *work, task_done *done,
                           void *context);
/* A task that is still waiting fails, with `why`. False if it has started, and so goes on. */
bool lane_drop(struct lane_turn *turn, const char *why);
/* The same, but one that has started is killed. */
void lane_cancel(struct lane_turn *turn, const char *why);
