#include "workers/link/master.h"

#include <math.h>
#include <stdlib.h>

#include "common/base/clock.h"
#include "common/base/log.h"

static double doubled(double first, double longest, int failures)
{
    return fmin(ldexp(first, failures > 1 ? failures - 1 : 0), fmax(first, longest));
}

static double back_off(const struct master *master, enum signin_status status)
{
    const struct config *config = master->config;

    if (status != SIGNIN_UNREACHABLE)
        return doubled(config->acceptance_wait_time, config->acceptance_wait_time_max, master->failures);

    double wait = doubled((double)config->recon_default, (double)config->recon_max, master->failures) / 1000;

    return config->recon_randomize ? wait * (0.25 + 0.75 * arc4random() / UINT32_MAX) : wait;
}

static void disconnect(struct master *master, const char *why, bool for_good)
{
    if (master->state == MASTER_CONNECTED) {
        master->failures = 0;
        master->since = clock_steady();
    }
    master->state = MASTER_IDLE;
    timer_stop(&master->retry);
    subscription_close(master->subscription, for_good);
    channel_sign_out(master->channel);
    channel_fail_waiting(master->channel, why);
}

/* A repeated failure is logged only for debugging, or it would fill the log through a long outage. */
static void log_failure(struct master *master, enum signin_status status, const char *why)
{
    bool repeated = master->last_failure && strcmp(master->last_failure, why) == 0;
    enum log_level level =
        status == SIGNIN_UNTRUSTED || status == SIGNIN_REJECTED ? LEVEL_CRITICAL : LEVEL_WARNING;

    log_write(repeated ? LEVEL_DEBUG : level, "%s the master %s: %s",
              master->state == MASTER_CONNECTED ? "Lost" : "Cannot sign in to", master->name, why);
    free(master->last_failure);
    master->last_failure = xstrdup(why);
}

static void fail(struct master *master, enum signin_status status, const char *why)
{
    log_failure(master, status, why);
    master->was_connected = master->state == MASTER_CONNECTED;
    disconnect(master, why, false);
    master->failures++;
    if (status == SIGNIN_REJECTED && !master->config->rejected_retry) {
        master->state = MASTER_REJECTED;
    } else {
        master->state = MASTER_WAITING;
        timer_after(&master->retry, back_off(master, status));
    }
    master->events->failed(master->owner, master, status);
}

static void on_signed_in(void *owner, enum signin_status status, const char *why_not)
{
    struct master *master = owner;
    struct error err;

    /* A renewal that was under way when the connection went: the next try has its own sign-in. */
    if (master->state != MASTER_SIGNING_IN && !master_takes_requests(master))
        return;
    if (status != SIGNIN_ACCEPTED)
        fail(master, status, why_not);
    else if (master->state != MASTER_SIGNING_IN)
        subscription_resume(master->subscription);
    else if (subscription_open(master->subscription, &err))
        master->state = MASTER_SUBSCRIBING;
    else
        fail(master, SIGNIN_UNREACHABLE, err.text);
}

static void on_confirmed(void *owner)
{
    struct master *master = owner;

    log_write(master->last_failure ? LEVEL_WARNING : LEVEL_INFO, "Connected to the master %s", master->name);
    free(master->last_failure);
    master->last_failure = NULL;
    master->state = MASTER_CONNECTED;
    master->since = clock_steady();
    master->events->connected(master->owner, master);
}

static void on_job(void *owner, const struct value *job)
{
    struct master *master = owner;

    master->events->job(master->owner, master, job);
}

static void on_subscription_closed(void *owner, const char *why)
{
    fail(owner, SIGNIN_UNREACHABLE, why);
}

static void on_retry(void *owner)
{
    master_start(owner);
}

void master_start(struct master *master)
{
    master->state = MASTER_SIGNING_IN;
    channel_sign_in(master->channel);
}

void master_start_later(struct master *master)
{
    master->state = MASTER_WAITING;
    timer_after(&master->retry, back_off(master, SIGNIN_UNREACHABLE));
}

void master_stop(struct master *master)
{
    disconnect(master, "the minion has left this master", true);
}

struct master *master_new(struct ev_loop *loop, const struct config *config, const struct minion_key *key,
                          const char *name, const struct master_events *events, void *owner,
                          struct error *err)
{
    static const struct subscription_events of_subscription = {on_confirmed, on_job, on_subscription_closed};
    struct arena *arena = arena_new();
    struct master_address address;
    struct master *master = NULL;

    if (address_parse(arena, config, name, &address, err)) {
        master = xmalloc(sizeof *master);
        *master = (struct master){config, xstrdup(name), events, owner, .since = clock_steady()};
        master->channel = channel_new(loop, config, key, &address, on_signed_in, master);
        master->subscription = subscription_new(loop, master->channel, &of_subscription, master);
        timer_init(&master->retry, loop, on_retry, master);
    }
    arena_free(arena);
    return master;
}

void master_free(struct master *master)
{
    master_stop(master);
    subscription_free(master->subscription);
    channel_free(master->channel);
    free(master->last_failure);
    free(master->name);
    free(master);
}

bool master_takes_requests(const struct master *master)
{
    return master->state == MASTER_SUBSCRIBING || master->state == MASTER_CONNECTED;
}

struct value *master_describe(struct arena *arena, const struct master *master)
{
    static const char *const states[] = {
        [MASTER_IDLE] = "standby",          [MASTER_WAITING] = "waiting",
        [MASTER_SIGNING_IN] = "signing in", [MASTER_SUBSCRIBING] = "subscribing",
        [MASTER_CONNECTED] = "connected",   [MASTER_REJECTED] = "rejected",
    };
    const char *address = channel_address(master->channel);
    struct value *row = value_map(arena);

    map_set_text(row, "master", master->name);
    map_set(row, "address", address ? value_text(arena, address) : value_null());
    map_set_text(row, "state", states[master->state]);
    map_set_int(row, "seconds", (int64_t)(clock_steady() - master->since));
    map_set(row, "last_failure",
            master->last_failure ? value_text(arena, master->last_failure) : value_null());
    return row;
}
