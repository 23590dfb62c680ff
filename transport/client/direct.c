/*
 * The uplink of a brine-call without a running minion. It signs in by itself, and runs a loop of its own for
 * each step.
 */
#include <stdlib.h>

#include "common/base/clock.h"
#include "common/value/print.h"
#include "transport/channel/channel.h"
#include "transport/client/uplink.h"
#include "transport/io/timer.h"

static const double SIGN_IN_PAUSE = 0.5;

struct direct {
    struct uplink uplink;
    const struct config *config;
    struct ev_loop *loop;
    struct minion_key *key;
    struct channel *channel;
    bool accepted;
    bool has_given_up; /* on a master that is away, so that each further state does not wait as long */
    struct timer next_sign_in;

    /* The state of the step under way. */
    struct arena *arena;
    struct value *result;
    struct error *err;
    bool requesting;
};

static void on_signed_in(void *owner, enum signin_status status, const char *why_not)
{
    struct direct *direct = owner;

    direct->accepted = status == SIGNIN_ACCEPTED;
    if (direct->requesting && status == SIGNIN_UNREACHABLE && !direct->has_given_up)
        timer_after(&direct->next_sign_in, SIGN_IN_PAUSE);
    else if (direct->requesting && !direct->accepted)
        channel_fail_waiting(direct->channel, why_not);
    if (!direct->accepted)
        error_set(direct->err, "%s", why_not);
    if (!direct->requesting)
        ev_break(direct->loop, EVBREAK_ONE);
}

static void sign_in(void *owner)
{
    const struct direct *direct = owner;

    channel_sign_in(direct->channel);
}

static void on_done(void *context, const struct value *result, const char *failure)
{
    struct direct *direct = context;

    direct->result = result ? value_copy(direct->arena, result) : NULL;
    if (!result)
        error_set(direct->err, "%s", failure);
    ev_break(direct->loop, EVBREAK_ONE);
}

static struct value *request(struct uplink *self, struct arena *arena, const struct value *load,
                             struct error *err)
{
    struct direct *direct = (struct direct *)self;
    double timeout = uplink_timeout(direct->config, load);
    double began = clock_steady();

    direct->arena = arena;
    direct->err = err;
    direct->requesting = true;
    if (!direct->accepted)
        sign_in(direct);
    channel_request(direct->channel, load, timeout, on_done, direct);
    ev_run(direct->loop, 0);
    timer_stop(&direct->next_sign_in);
    direct->has_given_up = !direct->result && (!direct->accepted || clock_steady() - began >= timeout);
    if (direct->has_given_up) {
        direct->accepted = false;
        channel_sign_out(direct->channel);
    }
    return direct->result;
}

static void release(struct uplink *self)
{
    struct direct *direct = (struct direct *)self;

    channel_free(direct->channel);
    minion_key_free(direct->key);
    ev_loop_destroy(direct->loop);
    free(direct);
}

static bool try_master(struct direct *direct, const struct value *named, struct error *err)
{
    struct arena *arena = direct->key->arena;
    const char *name = value_str(arena, named);
    struct master_address master;

    if (!address_parse(arena, direct->config, name, &master, err))
        return false;
    channel_free(direct->channel);
    direct->channel = channel_new(direct->loop, direct->config, direct->key, &master, on_signed_in, direct);
    direct->err = err;
    channel_sign_in(direct->channel);
    ev_run(direct->loop, 0);
    return direct->accepted ||
           error_prefix(err, "cannot sign in to the master %s, port %d", master.host, master.port);
}

struct uplink *uplink_direct(const struct config *config, const struct value *autosign_grains,
                             struct error *err)
{
    struct minion_key *key = minion_key_load(config, err);
    if (!key)
        return NULL;

    struct direct *direct = xmalloc(sizeof *direct);

    *direct = (struct direct){{request, release}, config, loop_new(), key};
    timer_init(&direct->next_sign_in, direct->loop, sign_in, direct);
    key->autosign_grains = autosign_grains;
    error_set(err, "no master is configured");
    for (size_t i = 0; i < config->master->count; i++) {
        if (try_master(direct, config->master->items[i], err))
            return &direct->uplink;
    }
    release(&direct->uplink);
    return NULL;
}
