/*
 * A libev timer that calls its owner. It is part of the owner's struct, and must be stopped before that goes.
 */
#pragma once

#include <ev.h>
#include <stdbool.h>

struct timer {
    struct ev_loop *loop;
    ev_timer watcher;
    void (*due)(void *owner);
    void *owner;
};

void timer_init(struct timer *timer, struct ev_loop *loop, void (*due)(void *owner), void *owner);
/* Each of these replaces whatever the timer was set to. An interval of 0 stops it. */
void timer_after(struct timer *timer, double seconds);
void timer_every(struct timer *timer, double interval);
void timer_stop(struct timer *timer);
bool timer_is_set(const struct timer *timer);

/* Never the default loop, which would reap every child. */
struct ev_loop *loop_new(void);
/* A loop without libev's wake-up each minute. */
struct ev_loop *loop_new_for_daemon(void);
