/* A minion's connection to a master's publish port. */
#pragma once

#include "transport/channel/channel.h"

struct subscription;

struct subscription_events {
    /* Jobs can now arrive. */
    void (*confirmed)(void *owner);
    /* Checked, decrypted and not a replay, but perhaps meant for other minions. */
    void (*job)(void *owner, const struct value *job);
    /* The connection has gone; subscription_open may be called again. */
    void (*closed)(void *owner, const char *why);
};

/*
 * A subscription outlasts its connections, so that it can ask a Brine master for the jobs that it missed
 * between them.
 */
NEVER_NULL struct subscription *subscription_new(struct ev_loop *loop, struct channel *channel,
                                                 const struct subscription_events *events, void *owner);
void subscription_free(struct subscription *subscription);

/* The channel must be signed in. */
bool subscription_open(struct subscription *subscription, struct error *err);
/* With `for_good`, a Brine master is told not to wait for this minion. */
void subscription_close(struct subscription *subscription, bool for_good);
/* Call it after each sign-in while subscribed. It decrypts the publications that waited for the new key. */
void subscription_resume(struct subscription *subscription);
