#include "workers/router/admission.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "transport/io/timer.h"
#include "workers/common/routing.h"

enum {
    /* What a request costs besides its own bytes. */
    REQUEST_OVERHEAD = 2048,
    /*
     * Announcing a size costs an unidentified peer nothing, so it gets room for more only once it has sent
     * this much.
     */
    FIRST_FOR_UNIDENTIFIED = 1 << 20,
    /* While others wait, room is kept for a message that would be whole within this many checks. */
    PACE_CHECKS = 16,
};

static const double PACE_SECONDS = 1;

/*
 * Each pool has its own queue, so that grains do not wait behind a thousand results, nor minions behind
 * unidentified peers.
 */
enum pool_kind {
    POOL_SMALL,
    POOL_MEDIUM,
    POOL_MEDIUM_UNIDENTIFIED,
    POOL_LARGE_SALT,
    POOL_LARGE_BRINE,
    POOL_LARGE_UNIDENTIFIED,
    POOL_SET_ASIDE,
    POOL_KINDS,
};

/* Brine's minion waits. Salt's soon tries again, unidentified on a new connection, and then gives up. */
static const double shares[POOL_KINDS] = {
    [POOL_SMALL] = 1 / 16.0,      [POOL_MEDIUM] = 1 / 16.0,      [POOL_MEDIUM_UNIDENTIFIED] = 1 / 16.0,
    [POOL_LARGE_SALT] = 7 / 16.0, [POOL_LARGE_BRINE] = 2 / 16.0, [POOL_LARGE_UNIDENTIFIED] = 4 / 16.0,
    [POOL_SET_ASIDE] = 1,
};

TAILQ_HEAD(claims, claim);

struct pool {
    struct admission *admission;
    size_t used;
    size_t unfinished;     /* of that, by claims that wait or are slow: room that may never come back */
    struct claims waiting; /* oldest first */
    struct claims granted;
};

struct admission {
    const struct config *config;
    struct pool pools[POOL_KINDS];
    struct timer pace_check;
    size_t waiting;
    size_t waits;
    double last_wait;
};

static bool has_room(const struct pool *pool, size_t bytes)
{
    const struct admission *admission = pool->admission;

    return (double)(pool->used + bytes) <=
           shares[pool - admission->pools] * (double)admission->config->request_queue_bytes;
}

static struct pool *pool_for(struct admission *admission, struct sender_facts sender, size_t size)
{
    if (size <= ROUTING_SMALL)
        return &admission->pools[POOL_SMALL];
    if (size <= ROUTING_LARGE)
        return &admission->pools[sender.is_proved ? POOL_MEDIUM : POOL_MEDIUM_UNIDENTIFIED];
    if (!sender.is_proved)
        return &admission->pools[POOL_LARGE_UNIDENTIFIED];
    return &admission->pools[sender.is_brine ? POOL_LARGE_BRINE : POOL_LARGE_SALT];
}

static void leave_state(struct claim *claim)
{
    struct pool *pool = claim->charge.pool;

    if (claim->state == CLAIM_NONE)
        return;
    pool->used -= claim->charge.bytes;
    pool->unfinished -= claim->state == CLAIM_GRANTED ? 0 : claim->charge.bytes;
    pool->admission->waiting -= claim->state == CLAIM_WAITING;
    if (claim->state != CLAIM_SLOW)
        TAILQ_REMOVE(claim->state == CLAIM_WAITING ? &pool->waiting : &pool->granted, claim, link);
    claim->state = CLAIM_NONE;
}

/* A claim that needs more than it was granted keeps its place. */
static void join_queue(struct pool *pool, struct claim *claim)
{
    struct claim *last = TAILQ_LAST(&pool->waiting, claims);
    struct claim *later =
        last && last->queued_since > claim->queued_since ? TAILQ_FIRST(&pool->waiting) : NULL;

    while (later && later->queued_since <= claim->queued_since)
        later = TAILQ_NEXT(later, link);
    if (later)
        TAILQ_INSERT_BEFORE(later, claim, link);
    else
        TAILQ_INSERT_TAIL(&pool->waiting, claim, link);
    pool->admission->waiting++;
}

static void set_state(struct claim *claim, enum claim_state state, struct charge charge)
{
    leave_state(claim);
    claim->state = state;
    claim->charge = charge;
    charge.pool->used += charge.bytes;
    charge.pool->unfinished += state == CLAIM_GRANTED ? 0 : charge.bytes;
    if (state == CLAIM_GRANTED)
        TAILQ_INSERT_TAIL(&charge.pool->granted, claim, link);
    else if (state == CLAIM_WAITING)
        join_queue(charge.pool, claim);
}

/* If no room can come back, as for a message that is larger than its pool, they go one at a time. */
static void grant_waiting(struct pool *pool)
{
    struct claim *first;

    while ((first = TAILQ_FIRST(&pool->waiting)) &&
           (has_room(pool, first->size - first->charge.bytes) || pool->used == pool->unfinished)) {
        set_state(first, CLAIM_GRANTED, (struct charge){pool, first->size});
        first->due = 0;
        first->changed(first->owner);
    }
}

static void check_pace(void *owner)
{
    struct admission *admission = owner;
    struct claim *claim;
    struct claim *next;

    for (struct pool *pool = admission->pools; pool < admission->pools + POOL_KINDS; pool++) {
        TAILQ_FOREACH_SAFE(claim, &pool->granted, link, next) {
            if (claim->received >= claim->due || TAILQ_EMPTY(&pool->waiting)) {
                claim->due = claim->received + claim->size / PACE_CHECKS;
                continue;
            }
            set_state(claim, CLAIM_SLOW, (struct charge){pool, claim->received});
            claim->changed(claim->owner);
        }
        grant_waiting(pool);
    }
    if (admission->waiting)
        timer_after(&admission->pace_check, PACE_SECONDS);
}

static void count_wait(struct admission *admission)
{
    admission->waits++;
    if (log_limit_allows(&admission->last_wait))
        log_warning("Requests come faster than they are served and stored, so their senders wait for room in "
                    "request_queue_bytes");
    if (!timer_is_set(&admission->pace_check))
        timer_after(&admission->pace_check, PACE_SECONDS);
}

size_t admission_allowance(const struct claim *claim)
{
    if (claim->state == CLAIM_SLOW)
        return claim->charge.bytes + ROUTING_SMALL;
    return claim->state == CLAIM_GRANTED ? claim->size : ROUTING_SMALL;
}

void admission_claim(struct admission *admission, struct claim *claim, struct sender_facts sender,
                     size_t received, size_t size)
{
    struct pool *former = claim->state == CLAIM_NONE ? NULL : claim->charge.pool;
    bool is_slow = claim->state == CLAIM_SLOW;
    size_t allowance = admission_allowance(claim);

    claim->received = received;
    if (former ? claim->state == CLAIM_WAITING || received < allowance : size <= ROUTING_SMALL)
        return;

    /* The tcp transport announces only the item that is arriving, and a few small ones may follow it. */
    claim->size = MAX(size + ROUTING_SMALL, former && !is_slow ? 2 * received : 0);
    if (!sender.is_proved && received < FIRST_FOR_UNIDENTIFIED && !sender.is_brine)
        claim->size = MIN(claim->size, FIRST_FOR_UNIDENTIFIED);
    if (!former || is_slow)
        claim->queued_since = clock_steady();
    if (!former)
        claim->arrived = claim->queued_since;

    struct pool *pool = pool_for(admission, sender, claim->size);

    set_state(claim, CLAIM_WAITING, (struct charge){pool, former ? received : 0});
    grant_waiting(pool);
    if (former && former != pool)
        grant_waiting(former);
    if (claim->state == CLAIM_WAITING)
        count_wait(admission);
}

void admission_cancel(struct claim *claim)
{
    if (claim->state == CLAIM_NONE)
        return;
    leave_state(claim);
    grant_waiting(claim->charge.pool);
}

struct charge admission_charge(struct admission *admission, struct claim *claim, struct sender_facts sender,
                               size_t size)
{
    struct charge charge = {claim->state == CLAIM_NONE ? pool_for(admission, sender, size)
                                                       : claim->charge.pool,
                            size + REQUEST_OVERHEAD};

    charge.pool->used += charge.bytes;
    admission_cancel(claim);
    return charge;
}

void admission_release(struct charge *charge)
{
    charge->pool->used -= charge->bytes;
    grant_waiting(charge->pool);
}

void admission_set_aside(struct charge *charge)
{
    struct pool *aside = &charge->pool->admission->pools[POOL_SET_ASIDE];

    if (charge->pool == aside || !has_room(aside, charge->bytes))
        return;
    admission_release(charge);
    charge->pool = aside;
    aside->used += charge->bytes;
}

bool admission_is_over(const struct charge *charge)
{
    return !has_room(charge->pool, 0);
}

bool admission_is_far_over(const struct charge *charge)
{
    return charge->pool->used > charge->bytes + charge->pool->admission->config->request_queue_bytes;
}

double admission_oldest(const struct admission *admission)
{
    double oldest = INFINITY;
    const struct claim *claim;

    for (const struct pool *pool = admission->pools; pool < admission->pools + POOL_KINDS; pool++) {
        if (!TAILQ_EMPTY(&pool->waiting))
            oldest = fmin(oldest, TAILQ_FIRST(&pool->waiting)->queued_since);
        TAILQ_FOREACH(claim, &pool->granted, link)
            oldest = fmin(oldest, claim->queued_since);
    }
    return oldest;
}

struct admission *admission_new(struct worker *worker)
{
    struct admission *admission = xcalloc(1, sizeof *admission);

    admission->config = worker->config;
    for (struct pool *pool = admission->pools; pool < admission->pools + POOL_KINDS; pool++) {
        pool->admission = admission;
        TAILQ_INIT(&pool->waiting);
        TAILQ_INIT(&pool->granted);
    }
    timer_init(&admission->pace_check, worker->loop, check_pace, admission);
    worker_report(worker, "senders_waiting", &admission->waiting);
    worker_report_total(worker, "sender_waits", &admission->waits);
    return admission;
}

void admission_free(struct admission *admission)
{
    timer_stop(&admission->pace_check);
    free(admission);
}
