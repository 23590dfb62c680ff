#include "supervisor/spell.h"

#include <malloc.h>

#include "supervisor/deadman.h"

/* By default glibc frees a large message's pages at once. Faulting them in again halves a transfer's speed.
 */
enum {
    LARGEST_ON_HEAP = 4 << 20,
    MOST_KEPT = 16 << 20,
    SPELL_SECONDS = 1,
};

static void begin(struct spell *spell)
{
    spell->is_under_way = true;
    deadman_start(spell->deadman, spell->config);
    timer_after(&spell->length, SPELL_SECONDS);
}

static void on_woken(UNUSED struct ev_loop *loop, ev_check *watcher, UNUSED int events)
{
    struct spell *spell = watcher->data;

    if (!spell->is_under_way)
        begin(spell);
}

/* The spell ends only after whatever else this turn of the loop has to do. */
static void on_time_up(void *owner)
{
    struct spell *spell = owner;

    ev_prepare_start(spell->length.loop, &spell->before_sleep);
}

static void end(struct ev_loop *loop, ev_prepare *watcher, UNUSED int events)
{
    struct spell *spell = watcher->data;

    ev_prepare_stop(loop, watcher);
    malloc_trim(0);
    deadman_stop(spell->deadman);
    spell->is_under_way = false;
}

void spells_start(struct spell *spell, struct ev_loop *loop, const struct config *config, int deadman)
{
    mallopt(M_MMAP_THRESHOLD, LARGEST_ON_HEAP);
    mallopt(M_TRIM_THRESHOLD, MOST_KEPT);
    *spell = (struct spell){config, deadman};
    timer_init(&spell->length, loop, on_time_up, spell);
    ev_check_init(&spell->woken, on_woken);
    ev_prepare_init(&spell->before_sleep, end);
    ev_set_priority(&spell->woken, EV_MAXPRI);
    ev_set_priority(&spell->before_sleep, EV_MINPRI);
    spell->woken.data = spell;
    spell->before_sleep.data = spell;
    ev_check_start(loop, &spell->woken);
    begin(spell);
}

void spells_stop(struct spell *spell)
{
    ev_check_stop(spell->length.loop, &spell->woken);
    ev_prepare_stop(spell->length.loop, &spell->before_sleep);
    timer_stop(&spell->length);
}
