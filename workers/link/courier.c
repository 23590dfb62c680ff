/* Delivers the spool, one result at a time, oldest first. A result leaves it once a master has acknowledged
 * it. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "store/spool.h"
#include "workers/link/link.h"

/* A round goes over all that cannot be delivered. So that not each new entry costs one, a pause follows. */
static const double PAUSE_FOR_EACH_LEFT = 0.001;

struct courier {
    struct link *link;
    struct timer next_step;

    struct arena *round_arena;
    const struct value *names; /* NULL between rounds */
    size_t position;
    struct arena *entry_arena;
    bool in_flight;
    bool woken;   /* during this round, which may have missed the reason */
    bool has_new; /* likewise */
    bool some_failed;
    double pause_end;    /* on the steady clock */
    double last_failure; /* for log_is_news */

    size_t waiting;
    size_t dropped;
};

static void on_delivered(void *context, const struct value *result, const char *failure)
{
    struct courier *courier = context;
    const char *name = value_cstring(courier->names->items[courier->position++]);

    courier->in_flight = false;
    if (result) {
        spool_remove(courier->link->config, name);
        courier->waiting--;
    } else {
        if (log_is_news(&courier->last_failure))
            log_warning("Results stay in the spool, from %s on: %s", name, failure);
        courier->some_failed = true;
    }
    timer_after(&courier->next_step, 0);
}

static void offer(struct courier *courier)
{
    const struct config *config = courier->link->config;
    const char *name = value_cstring(courier->names->items[courier->position]);
    struct spooled entry;
    struct error err;

    arena_reset(courier->entry_arena);

    bool readable = spool_read(courier->entry_arena, config, name, &entry, &err);
    struct master *master = readable ? masters_choose(courier->link, entry.master) : NULL;

    if (!readable)
        courier->waiting--;
    if (!readable && err.code != ENOENT)
        log_error("Cannot deliver a result: %s", err.text);
    if (master) {
        courier->in_flight = true;
        channel_request(master->channel, entry.load, config->request_channel_timeout, on_delivered, courier);
        return;
    }
    courier->position++;
    timer_after(&courier->next_step, 0);
}

static void begin_round(struct courier *courier)
{
    arena_reset(courier->round_arena);
    courier->names = spool_names(courier->round_arena, courier->link->config);
    courier->waiting = courier->names->count;
    courier->dropped = spool_dropped(courier->link->config);
    courier->position = masters_choose(courier->link, NULL) ? 0 : courier->names->count;
    courier->woken = false;
    courier->has_new = false;
    courier->some_failed = false;
}

static void step(void *owner)
{
    struct courier *courier = owner;

    if (!courier->names)
        begin_round(courier);
    if (courier->position < courier->names->count) {
        offer(courier);
        return;
    }
    courier->names = NULL;
    arena_reset(courier->entry_arena);

    double pause = (double)courier->waiting * PAUSE_FOR_EACH_LEFT;

    courier->pause_end = clock_steady() + pause;
    if (courier->woken || courier->has_new)
        timer_after(&courier->next_step, courier->woken ? 0 : pause);
    else if (courier->some_failed)
        timer_after(&courier->next_step, fmax(pause, courier->link->config->return_retry_timer));
}

void courier_note_new(struct courier *courier)
{
    courier->has_new = true;
    if (!courier->names && !courier->woken)
        timer_after(&courier->next_step, fmax(courier->pause_end - clock_steady(), 0));
}

void courier_wake(struct courier *courier)
{
    courier->woken = true;
    if (!courier->in_flight)
        timer_after(&courier->next_step, 0);
}

struct courier *courier_new(struct link *link)
{
    struct courier *courier = xmalloc(sizeof *courier);

    *courier = (struct courier){link, .round_arena = arena_new(), .entry_arena = arena_new()};
    timer_init(&courier->next_step, link->worker->loop, step, courier);
    worker_report(link->worker, "spooled", &courier->waiting);
    worker_report_total(link->worker, "spool_dropped", &courier->dropped);
    spool_reset_usage(link->config);
    courier_wake(courier);
    return courier;
}

void courier_free(struct courier *courier)
{
    timer_stop(&courier->next_step);
    arena_free(courier->round_arena);
    arena_free(courier->entry_arena);
    free(courier);
}
