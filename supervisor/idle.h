/*
 * Detects when a worker goes idle. A busy period begins when the worker wakes, and ends a second later.
 * During it the worker keeps the memory that it frees, and its watchdog runs. Between periods nothing wakes
 * the worker.
 */
#pragma once

#include "common/config/config.h"
#include "transport/io/timer.h"

struct idle {
    const struct config *config;
    int watchdog;
    ev_check woken;
    ev_prepare before_sleep;
    struct timer length;
    bool is_under_way;
};

void idle_start(struct idle *idle, struct ev_loop *loop, const struct config *config, int watchdog);
void idle_stop(struct idle *idle);
