/*
 * Delivers the spool, one result at a time, oldest first. A result leaves it once a master has acknowledged
 * it.
 */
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
    struct spool_sender *sender = context;
    const char *name = value_cstring(sender->names->items[sender->position++]);

    sender->in_flight = false;
    if (result) {
        spool_remove(sender->link->config, name);
        sender->waiting--;
    } else {
        if (log_limit_allows(&sender->last_failure))
            log_warning("Results stay in the spool, from %s on: %s", name, failure);
        sender->some_failed = true;
    }
    timer_after(&sender->next_step, 0);
}

static void offer(struct spool_sender *sender)
{
    const struct config *config = sender->link->config;
    const char *name = value_cstring(sender->names->items[sender->position]);
    struct spooled entry;
    struct error err;

    arena_reset(sender->entry_arena);

    bool readable = spool_read(sender->entry_arena, config, name, &entry, &err);
    struct master *master = readable ? masters_choose(sender->link, entry.master) : NULL;

    if (!readable)
        sender->waiting--;
    if (!readable && err.code != ENOENT)
        log_error("Cannot deliver a result: %s", err.text);
    if (master) {
        sender->in_flight = true;
        channel_request(master->channel, entry.load, config->request_channel_timeout, on_delivered, sender);
        return;
    }
    sender->position++;
    timer_after(&sender->next_step, 0);
}

static void begin_round(struct spool_sender *sender)
{
    arena_reset(sender->round_arena);
    sender->names = spool_names(sender->round_arena, sender->link->config);
    sender->waiting = sender->names->count;
    sender->dropped = spool_dropped(sender->link->config);
    sender->position = masters_choose(sender->link, NULL) ? 0 : sender->names->count;
    sender->woken = false;
    sender->has_new = false;
    sender->some_failed = false;
}

static void step(void *owner)
{
    struct spool_sender *sender = owner;

    if (!sender->names)
        begin_round(sender);
    if (sender->position < sender->names->count) {
        offer(sender);
        return;
    }
    sender->names = NULL;
    arena_reset(sender->entry_arena);

    double pause = (double)sender->waiting * PAUSE_FOR_EACH_LEFT;

    sender->pause_end = clock_steady() + pause;
    if (sender->woken || sender->has_new)
        timer_after(&sender->next_step, sender->woken ? 0 : pause);
    else if (sender->some_failed)
        timer_after(&sender->next_step, fmax(pause, sender->link->config->return_retry_timer));
}

void spool_sender_note_new(struct spool_sender *sender)
{
    sender->has_new = true;
    if (!sender->names && !sender->woken)
        timer_after(&sender->next_step, fmax(sender->pause_end - clock_steady(), 0));
}

void spool_sender_wake(struct spool_sender *sender)
{
    sender->woken = true;
    if (!sender->in_flight)
        timer_after(&sender->next_step, 0);
}

struct spool_sender *spool_sender_new(struct link *link)
{
    struct spool_sender *sender = xmalloc(sizeof *sender);

    *sender = (struct spool_sender){link, .round_arena = arena_new(), .entry_arena = arena_new()};
    timer_init(&sender->next_step, link->worker->loop, step, sender);
    worker_report(link->worker, "spooled", &sender->waiting);
    worker_report_total(link->worker, "spool_dropped", &sender->dropped);
    spool_reset_usage(link->config);
    spool_sender_wake(sender);
    return sender;
}

void spool_sender_free(struct spool_sender *sender)
{
    timer_stop(&sender->next_step);
    arena_free(sender->round_arena);
    arena_free(sender->entry_arena);
    free(sender);
}
