#include "transport/io/timer.h"

#include <stdlib.h>

#include "common/base/log.h"

static void on_due(struct ev_loop *loop UNUSED, ev_timer *watcher, int events UNUSED)
{
    struct timer *timer = watcher->data;

    timer->due(timer->owner);
}

void timer_init(struct timer *timer, struct ev_loop *loop, void (*due)(void *owner), void *owner)
{
    *timer = (struct timer){.loop = loop, .due = due, .owner = owner};
    ev_init(&timer->watcher, on_due);
    ev_set_priority(&timer->watcher, -1); /* an answer that has already arrived beats its deadline */
    timer->watcher.data = timer;
}

static void set(struct timer *timer, double first, double interval)
{
    timer_stop(timer);
    ev_now_update(timer->loop); /* the loop's idea of now is stale after blocking work */
    ev_timer_set(&timer->watcher, first, interval);
    ev_timer_start(timer->loop, &timer->watcher);
}

void timer_after(struct timer *timer, double seconds)
{
    set(timer, seconds, 0);
}

void timer_every(struct timer *timer, double interval)
{
    if (interval > 0)
        set(timer, interval, interval);
    else
        timer_stop(timer);
}

void timer_stop(struct timer *timer)
{
    ev_timer_stop(timer->loop, &timer->watcher);
}

bool timer_is_set(const struct timer *timer)
{
    return ev_is_active(&timer->watcher) || ev_is_pending(&timer->watcher);
}

struct ev_loop *loop_new(void)
{
    struct ev_loop *loop = ev_loop_new(EVBACKEND_EPOLL | EVFLAG_NOENV | EVFLAG_NOSIGMASK);

    if (!loop) {
        log_critical("Cannot make an event loop; are there descriptors left?");
        abort();
    }
    return loop;
}

static void never_due(struct ev_loop *loop UNUSED, ev_periodic *watcher UNUSED, int events UNUSED)
{
}

/*
 * libev wakes each minute to see if the clock has been set, until a periodic watcher makes it ask the kernel.
 */
struct ev_loop *loop_new_for_daemon(void)
{
    struct ev_loop *loop = loop_new();
    ev_periodic passing;

    ev_periodic_init(&passing, never_due, 0, 0, NULL);
    ev_periodic_start(loop, &passing);
    ev_periodic_stop(loop, &passing);
    return loop;
}
