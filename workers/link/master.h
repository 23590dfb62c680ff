/* The state machine for one master: sign in, subscribe, and after any failure wait and begin again. */
#pragma once

#include "transport/channel/subscription.h"
#include "transport/io/timer.h"

enum master_state {
    MASTER_IDLE, /* not wanted at present, as under failover */
    MASTER_WAITING,
    MASTER_SIGNING_IN,
    MASTER_SUBSCRIBING,
    MASTER_CONNECTED,
    MASTER_REJECTED,
};

struct master;

struct master_events {
    void (*connected)(void *owner, struct master *master);
    /* The master is now waiting for its next try, unless it has rejected the key. */
    void (*failed)(void *owner, struct master *master, enum signin_status status);
    void (*job)(void *owner, struct master *master, const struct value *job);
};

struct master {
    const struct config *config;
    char *name; /* as the configuration writes it */
    const struct master_events *events;
    void *owner;
    struct channel *channel;
    struct subscription *subscription;

    enum master_state state;
    struct timer retry;
    int failures;       /* since it was last connected */
    bool was_connected; /* until its last failure */
    char *last_failure;
    double since; /* when it connected, or was lost */
};

struct master *master_new(struct ev_loop *loop, const struct config *config, const struct minion_key *key,
                          const char *name, const struct master_events *events, void *owner,
                          struct error *err);
void master_free(struct master *master);

/* These take an idle master: to try it now, or after its back-off. */
void master_start(struct master *master);
void master_start_later(struct master *master);
void master_stop(struct master *master);

bool master_takes_requests(const struct master *master);
/* A row for brinectl masters. */
struct value *master_describe(struct arena *arena, const struct master *master);
