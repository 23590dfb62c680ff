/* A worker keeps freed memory while it is busy, and gives it back within a second. */
#pragma once

#include "transport/io/timer.h"

struct heap_keeper {
    ev_prepare turn;
    struct timer timer;
    bool just_trimmed;
};

void heap_keeper_start(struct heap_keeper *keeper, struct ev_loop *loop);
void heap_keeper_stop(struct heap_keeper *keeper);
