/* By default glibc frees a large message's pages at once. Faulting them in again halves a transfer's speed.
 */
#include "supervisor/heap.h"

#include <malloc.h>

#include "common/base/alloc.h"

enum {
    LARGEST_ON_HEAP = 4 << 20,
    MOST_KEPT = 16 << 20,
    KEPT_SECONDS = 1,
};

static void trim(void *owner)
{
    struct heap_keeper *keeper = owner;

    malloc_trim(0);
    keeper->just_trimmed = true;
}

/* The timer's own turn sets no timer, so an idle worker sleeps on. */
static void after_turn(UNUSED struct ev_loop *loop, ev_prepare *watcher, UNUSED int events)
{
    struct heap_keeper *keeper = watcher->data;

    if (!keeper->just_trimmed && !timer_is_set(&keeper->timer))
        timer_after(&keeper->timer, KEPT_SECONDS);
    keeper->just_trimmed = false;
}

void heap_keeper_start(struct heap_keeper *keeper, struct ev_loop *loop)
{
    mallopt(M_MMAP_THRESHOLD, LARGEST_ON_HEAP);
    mallopt(M_TRIM_THRESHOLD, MOST_KEPT);
    keeper->just_trimmed = false;
    timer_init(&keeper->timer, loop, trim, keeper);
    ev_prepare_init(&keeper->turn, after_turn);
    keeper->turn.data = keeper;
    ev_prepare_start(loop, &keeper->turn);
}

void heap_keeper_stop(struct heap_keeper *keeper)
{
    ev_prepare_stop(keeper->timer.loop, &keeper->turn);
    timer_stop(&keeper->timer);
}
