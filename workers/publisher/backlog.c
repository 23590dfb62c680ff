#include "workers/publisher/backlog.h"

#include "common/base/clock.h"
#include "workers/publisher/outgoing.h"

/* Expiry only frees memory, since a replay checks the time itself; so it can be coarse. */
static const double SWEEP_INTERVAL = 10;

static void drop(struct backlog *backlog, struct recent_job *recent)
{
    TAILQ_REMOVE(&backlog->entries, recent, link);
    backlog->bytes -= recent->size;
    arena_free(recent->arena);
}

static void sweep(void *owner)
{
    struct backlog *backlog = owner;
    double now = clock_steady();
    struct recent_job *recent;
    struct recent_job *next;

    TAILQ_FOREACH_SAFE(recent, &backlog->entries, link, next) {
        if (recent->expires < now)
            drop(backlog, recent);
    }
    if (!TAILQ_EMPTY(&backlog->entries))
        timer_after(&backlog->expiry, SWEEP_INTERVAL);
}

void backlog_init(struct backlog *backlog, struct ev_loop *loop, const struct config *config)
{
    *backlog = (struct backlog){config};
    TAILQ_INIT(&backlog->entries);
    timer_init(&backlog->expiry, loop, sweep, backlog);
}

void backlog_release(struct backlog *backlog)
{
    struct recent_job *recent;
    struct recent_job *next;

    timer_stop(&backlog->expiry);
    TAILQ_FOREACH_SAFE(recent, &backlog->entries, link, next)
        drop(backlog, recent);
}

struct recent_job *recent_new(int64_t serial, double lifetime)
{
    struct arena *arena = arena_new();
    struct recent_job *recent = arena_alloc(arena, sizeof *recent);

    *recent = (struct recent_job){.arena = arena, .serial = serial, .expires = clock_steady() + lifetime};
    recent->sent = value_map(arena);
    recent->owed = value_map(arena);
    return recent;
}

void backlog_keep(struct backlog *backlog, struct recent_job *recent, struct bytes payload)
{
    if (!recent->sent->count && !recent->owed->count) {
        arena_free(recent->arena);
        return;
    }
    recent->payload = (struct bytes){arena_copy(recent->arena, payload), payload.len};
    recent->size = arena_size(recent->arena);
    for (struct recent_job *oldest = TAILQ_FIRST(&backlog->entries), *next;
         oldest && backlog->bytes + recent->size > backlog->config->publish_queue_bytes; oldest = next) {
        next = TAILQ_NEXT(oldest, link);
        backlog->dropped += oldest->expires > clock_steady();
        drop(backlog, oldest);
    }
    TAILQ_INSERT_TAIL(&backlog->entries, recent, link);
    backlog->bytes += recent->size;
    if (!timer_is_set(&backlog->expiry))
        timer_after(&backlog->expiry, SWEEP_INTERVAL);
}

void backlog_replay(struct backlog *backlog, struct subscriber *subscriber, int64_t since)
{
    const char *id = subscriber->minion->id;
    double now = clock_steady();
    struct recent_job *recent;

    TAILQ_FOREACH(recent, &backlog->entries, link) {
        bool owed = now < value_number(map_get(recent->owed, id), 0);
        bool missed = since && recent->serial > since && now < recent->expires && map_get(recent->sent, id);
        struct outgoing_job outgoing = {{recent->payload}};

        if (!owed && !missed)
            continue;
        map_set(recent->owed, id, value_null());
        map_set(recent->sent, id, value_null());
        outgoing_send(&outgoing, subscriber);
        outgoing_release(&outgoing);
    }
}

void backlog_confirm(struct backlog *backlog, int64_t serial, const struct value *ids)
{
    struct recent_job *recent;

    TAILQ_FOREACH_REVERSE(recent, &backlog->entries, recents, link)
    {
        if (recent->serial == serial)
            break;
    }
    for (size_t i = 0; recent && i < ids->count; i++) {
        if (map_find(recent->owed, ids->items[i]))
            map_put(recent->owed, ids->items[i], value_null());
    }
}
