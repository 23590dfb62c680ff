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

struct spool_sender {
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
    double last_failure; /* for log_limit_allows */

    size_t waiting;
    size_t dropped;
};

static void on_delivered(void *context, const struct value *result, const char *failure)
{
    struct spool_sender *spool_sender = context;
    const char *name = value_cstring(spool_sender->names->items[spool_sender->position++]);

    spool_sender->in_flight = false;
    if (result) {
        spool_remove(spool_sender->link->config, name);
        spool_sender->waiting--;
    } else {
        if (log_limit_allows(&spool_sender->last_failure))
            log_warning("Results stay in the spool, from %s on: %s", name, failure);
        spool_sender->some_failed = true;
    }
    timer_after(&spool_sender->next_step, 0);
}

static void offer(struct spool_sender *spool_sender)
{
    const struct config *config = spool_sender->link->config;
    const char *name = value_cstring(spool_sender->names->items[spool_sender->position]);
    struct spooled entry;
    struct error err;

    arena_reset(spool_sender->entry_arena);

    bool readable = spool_read(spool_sender->entry_arena, config, name, &entry, &err);
    struct master *master = readable ? masters_choose(spool_sender->link, entry.master) : NULL;

    if (!readable)
        spool_sender->waiting--;
    if (!readable && err.code != ENOENT)
        log_error("Cannot deliver a result: %s", err.text);
    if (master) {
        spool_sender->in_flight = true;
        channel_request(master->channel, entry.load, config->request_channel_timeout, on_delivered,
                        spool_sender);
        return;
    }
    spool_sender->position++;
    timer_after(&spool_sender->next_step, 0);
}

static void begin_round(struct spool_sender *spool_sender)
{
    arena_reset(spool_sender->round_arena);
    spool_sender->names = spool_names(spool_sender->round_arena, spool_sender->link->config);
    spool_sender->waiting = spool_sender->names->count;
    spool_sender->dropped = spool_dropped(spool_sender->link->config);
    spool_sender->position = masters_choose(spool_sender->link, NULL) ? 0 : spool_sender->names->count;
    spool_sender->woken = false;
    spool_sender->has_new = false;
    spool_sender->some_failed = false;
}

static void step(void *owner)
{
    struct spool_sender *spool_sender = owner;

    if (!spool_sender->names)
        begin_round(spool_sender);
    if (spool_sender->position < spool_sender->names->count) {
        offer(spool_sender);
        return;
    }
    spool_sender->names = NULL;
    arena_reset(spool_sender->entry_arena);

    double pause = (double)spool_sender->waiting * PAUSE_FOR_EACH_LEFT;

    spool_sender->pause_end = clock_steady() + pause;
    if (spool_sender->woken || spool_sender->has_new)
        timer_after(&spool_sender->next_step, spool_sender->woken ? 0 : pause);
    else if (spool_sender->some_failed)
        timer_after(&spool_sender->next_step, fmax(pause, spool_sender->link->config->return_retry_timer));
}

void spool_sender_note_new(struct spool_sender *spool_sender)
{
    spool_sender->has_new = true;
    if (!spool_sender->names && !spool_sender->woken)
        timer_after(&spool_sender->next_step, fmax(spool_sender->pause_end - clock_steady(), 0));
}

void spool_sender_wake(struct spool_sender *spool_sender)
{
    spool_sender->woken = true;
    if (!spool_sender->in_flight)
        timer_after(&spool_sender->next_step, 0);
}

struct spool_sender *spool_sender_new(struct link *link)
{
    struct spool_sender *spool_sender = xmalloc(sizeof *spool_sender);

    *spool_sender = (struct spool_sender){link, .round_arena = arena_new(), .entry_arena = arena_new()};
    timer_init(&spool_sender->next_step, link->worker->loop, step, spool_sender);
    worker_report(link->worker, "spooled", &spool_sender->waiting);
    worker_report_total(link->worker, "spool_dropped", &spool_sender->dropped);
    spool_reset_usage(link->config);
    spool_sender_wake(spool_sender);
    return spool_sender;
}

void spool_sender_free(struct spool_sender *spool_sender)
{
    timer_stop(&spool_sender->next_step);
    arena_free(spool_sender->round_arena);
    arena_free(spool_sender->entry_arena);
    free(spool_sender);
}
