/*
 * A spell of work begins when a worker wakes, and ends a second later. Through it the worker keeps the memory
 * that it frees, and its deadman runs. Between spells nothing wakes it.
 */
#pragma once

#include "common/config/config.h"
#include "transport/io/timer.h"

struct spell {
    const struct config *config;
    int deadman;
    ev_check woken;
    ev_prepare before_sleep;
    struct timer length;
    bool is_under_way;
};

void spells_start(struct spell *spell, struct ev_loop *loop, const struct config *config, int deadman);
void spells_stop(struct spell *spell);
