#include "supervisor/idle.h"

#include <malloc.h>

#include "supervisor/watchdog.h"

/*
 * By default glibc frees a large message's pages at once. Faulting them in again halves a transfer's speed.
 */
enum {
    LARGEST_ON_HEAP = 4 << 20,
    MOST_KEPT = 16 << 20,
    IDLE_AFTER_SECONDS = 1,
};

static void begin(struct idle *idle)
{
    idle->is_under_way = true;
    watchdog_start(idle->watchdog, idle->config);
    timer_after(&idle->length, IDLE_AFTER_SECONDS);
}

static void on_woken(UNUSED struct ev_loop *loop, ev_check *watcher, UNUSED int events)
{
    struct idle *idle = watcher->data;

    if (!idle->is_under_way)
        begin(idle);
}

/* The busy period ends only after whatever else this turn of the loop has to do. */
static void on_time_up(void *owner)
{
    struct idle *idle = owner;

    ev_prepare_start(idle->length.loop, &idle->before_sleep);
}

static void end(struct ev_loop *loop, ev_prepare *watcher, UNUSED int events)
{
    struct idle *idle = watcher->data;

    ev_prepare_stop(loop, watcher);
    malloc_trim(0);
    watchdog_stop(idle->watchdog);
    idle->is_under_way = false;
}

void idle_start(struct idle *idle, struct ev_loop *loop, const struct config *config, int watchdog)
{
    mallopt(M_MMAP_THRESHOLD, LARGEST_ON_HEAP);
    mallopt(M_TRIM_THRESHOLD, MOST_KEPT);
    *idle = (struct idle){config, watchdog};
    timer_init(&idle->length, loop, on_time_up, idle);
    ev_check_init(&idle->woken, on_woken);
    ev_prepare_init(&idle->before_sleep, end);
    ev_set_priority(&idle->woken, EV_MAXPRI);
    ev_set_priority(&idle->before_sleep, EV_MINPRI);
    idle->woken.data = idle;
    idle->before_sleep.data = idle;
    ev_check_start(loop, &idle->woken);
    begin(idle);
}

void idle_stop(struct idle *idle)
{
    ev_check_stop(idle->length.loop, &idle->woken);
    ev_prepare_stop(idle->length.loop, &idle->before_sleep);
    timer_stop(&idle->length);
}
