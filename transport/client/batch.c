#include "transport/client/batch.h"

#include <math.h>
#include <stdlib.h>

#include <bsd/sys/queue.h>

#include "transport/client/publish.h"
#include "transport/io/timer.h"

/* The minions that were started together, as one job. */
struct slice {
    LIST_ENTRY(slice) link;
    struct batch *batch;
    struct job *job;
};

/* The slot that a minion has left, which batch_wait keeps empty for a while. */
struct slot_wait {
    LIST_ENTRY(slot_wait) link;
    struct batch *batch;
    struct timer timer;
};

struct batch {
    struct arena *arena;
    struct ev_loop *loop;
    const struct config *config;
    const struct batch_plan *plan;
    const struct batch_events *events;
    void *owner;
    struct error *err;
    struct job_events job_events;
    const struct value *minions;
    size_t next;
    size_t free_slots;
    bool halted;
    bool failed;
    struct timer fill;
    LIST_HEAD(, slice) slices;
    LIST_HEAD(, slot_wait) waits;
};

bool batch_size_is_valid(const char *size)
{
    char *end;
    double number = strtod(size, &end);

    return end != size && number >= 0 && number < INT32_MAX && (!*end || strcmp(end, "%") == 0);
}

bool batch_narrow(struct arena *arena, const struct config *config, struct job_order *order, size_t count,
                  struct error *err)
{
    const struct value *up = job_ping(arena, config, order, NULL, err);
    struct value *minions = up ? map_keys(arena, up) : NULL;

    if (!minions)
        return false;
    while (minions->count > count)
        list_remove(minions, arc4random_uniform(minions->count));
    order->tgt = minions;
    order->tgt_type = "list";
    return true;
}

static void fail(struct batch *batch, const struct error *failure)
{
    *batch->err = *failure;
    batch->failed = true;
    ev_break(batch->loop, EVBREAK_ALL);
}

static void on_wait_over(void *owner)
{
    struct slot_wait *wait = owner;

    LIST_REMOVE(wait, link);
    wait->batch->free_slots++;
    timer_after(&wait->batch->fill, 0);
}

static void on_reply(void *owner, const struct job_reply *reply)
{
    struct batch *batch = ((struct slice *)owner)->batch;
    struct slot_wait *wait = arena_alloc(batch->arena, sizeof *wait);

    batch->events->reply(batch->owner, reply);
    batch->halted |= reply->retcode && batch->plan->failhard;
    wait->batch = batch;
    LIST_INSERT_HEAD(&batch->waits, wait, link);
    timer_init(&wait->timer, batch->loop, on_wait_over, wait);
    timer_after(&wait->timer, batch->plan->wait);
}

static void on_finished(void *owner, const struct error *failure)
{
    struct slice *slice = owner;

    if (failure) {
        fail(slice->batch, failure);
        return;
    }
    LIST_REMOVE(slice, link);
    job_free(slice->job);
    timer_after(&slice->batch->fill, 0);
}

static void start_slice(struct batch *batch)
{
    struct slice *slice = arena_alloc(batch->arena, sizeof *slice);
    struct value *minions = value_list(batch->arena);
    struct job_order order = *batch->plan->order;
    struct error err;

    for (; batch->free_slots && batch->next < batch->minions->count; batch->free_slots--)
        list_append(minions, batch->minions->items[batch->next++]);
    order.tgt = minions;
    order.tgt_type = "list";
    order.only = minions;
    slice->batch = batch;
    slice->job = job_publish(batch->loop, batch->config, &order, &batch->job_events, slice, &err);
    if (!slice->job || !job_jid(slice->job)) {
        if (slice->job)
            error_format(&err, "its minions' keys have gone");
        fail(batch, &err);
        job_free(slice->job);
        batch->next -= minions->count;
        return;
    }
    if (batch->events->started)
        batch->events->started(batch->owner, minions, job_jid(slice->job));
    LIST_INSERT_HEAD(&batch->slices, slice, link);
}

static void fill(void *owner)
{
    struct batch *batch = owner;
    bool more = !batch->halted && batch->next < batch->minions->count;

    if (more && batch->free_slots)
        start_slice(batch);
    else if (!more && LIST_EMPTY(&batch->slices))
        ev_break(batch->loop, EVBREAK_ALL);
}

static void report_down_minions(const struct batch *batch, const struct value *targeted,
                                const struct value *up)
{
    struct value *words = value_text(batch->arena, JOB_NOT_CONNECTED);

    for (size_t i = 0; i < targeted->count; i++) {
        if (!map_find(up, targeted->items[i]))
            batch->events->reply(batch->owner,
                                 &(struct job_reply){REPLY_NOT_CONNECTED, value_cstring(targeted->items[i]),
                                                     words, EXIT_FAILURE});
    }
}

static void stop(struct batch *batch)
{
    struct value *jids = value_list(batch->arena);
    struct slice *slice;
    struct slot_wait *wait;

    timer_stop(&batch->fill);
    LIST_FOREACH(wait, &batch->waits, link)
        timer_stop(&wait->timer);
    LIST_FOREACH(slice, &batch->slices, link) {
        list_append_text(jids, job_jid(slice->job));
        job_free(slice->job);
    }
    if (batch->events->stopped)
        batch->events->stopped(batch->owner, jids, batch->minions->count - batch->next);
}

static bool run(struct batch *batch)
{
    const struct batch_plan *plan = batch->plan;
    bool has_syndics = batch->config->order_masters; /* then the ping finds the minions below */
    struct value *targeted = (has_syndics ? master_resolve_target : master_resolve_expected)(
        batch->arena, batch->config, plan->order, batch->err);
    const struct value *up = targeted ? job_ping(batch->arena, batch->config, plan->order,
                                                 has_syndics ? targeted : NULL, batch->err)
                                      : NULL;
    double size = strtod(plan->size, NULL);

    if (!up)
        return false;
    if (batch->events->targeted)
        batch->events->targeted(batch->owner, targeted->count > up->count ? targeted->count : up->count);
    report_down_minions(batch, targeted, up);
    batch->minions = map_keys(batch->arena, up);
    batch->free_slots = (size_t)fmax(strchr(plan->size, '%') ? size * up->count / 100 : size, 1);
    timer_init(&batch->fill, batch->loop, fill, batch);
    timer_after(&batch->fill, 0);
    ev_run(batch->loop, 0);
    stop(batch);
    return !batch->failed;
}

bool batch_run(struct ev_loop *loop, const struct config *config, const struct batch_plan *plan,
               const struct batch_events *events, void *owner, struct error *err)
{
    struct batch batch = {arena_new(), loop,  config, plan,
                          events,      owner, err,    {on_reply, on_finished, events->step}};
    bool ok = run(&batch);

    arena_free(batch.arena);
    return ok;
}
