/* Signals as events on a loop. libev's own keep global state that a forked child could not reuse. */
#pragma once

#include <ev.h>
#include <signal.h>

#include "common/base/error.h"

/* Part of its owner's struct. */
struct signals {
    ev_io watcher;
    void (*caught)(void *owner, int number);
    void *owner;
};

/* Blocks SIGTERM, SIGINT, SIGHUP and SIGCHLD. They stay pending until signals_start. */
void signals_block(void);
bool signals_start(struct signals *signals, struct ev_loop *loop, void (*caught)(void *owner, int number),
                   void *owner, struct error *err);
