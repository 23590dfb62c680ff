/* Minion presence: the connected subscribers, and what is known of the minions that are not connected. */
#pragma once

#include <bsd/sys/queue.h>
#include <bsd/sys/tree.h>

#include "crypto/record.h"
#include "transport/wire/wire.h"

struct subscriber {
    TAILQ_ENTRY(subscriber) link; /* among its minion's connections, or the unnamed */
    struct publisher *publisher;
    struct wire *wire;
    struct known_minion *minion; /* NULL until it has proved its id, which Salt on zeromq never does */
    bool is_brine;
    bool said_goodbye;
    struct identification *identification;
    bool is_private; /* it takes publications only under `key` */
    bool is_syndic;  /* known only if it is private */
    struct record_key key;
};

TAILQ_HEAD(subscribers, subscriber);

/* A minion that has been heard from since this worker started. */
struct known_minion {
    RB_ENTRY(known_minion) node;
    char *id;
    struct subscribers connections;
    char address[ADDRESS_TEXT_SIZE]; /* of its last request or connection */
    double last_heard;
    double lost_at;      /* when its last connection broke; 0 if it never had one, or left on purpose */
    double signed_in_at; /* 0 once it has subscribed */
    bool is_brine;
    bool has_subscribed_as_brine;
    bool has_signed_in_as_salt;
};

struct presence {
    RB_HEAD(known_minions, known_minion) minions;
    struct subscribers unnamed; /* oldest first */
    size_t subscriber_count;
};

void presence_init(struct presence *presence);
/* All subscribers must have left. */
void presence_release(struct presence *presence);

struct known_minion *presence_find(struct presence *presence, const char *id);
struct known_minion *presence_heard(struct presence *presence, const char *id, const char *address);
/* In the order of their ids; NULL gives the first. */
struct known_minion *presence_next(struct presence *presence, struct known_minion *minion);
/* The minion must have no connection. */
void presence_forget(struct presence *presence, struct known_minion *minion);

/* Whether one of the subscribers without a name may be this minion. Takes NULL, for one not heard from. */
bool presence_may_be_unnamed(const struct known_minion *minion);

void presence_join(struct presence *presence, struct subscriber *subscriber);
void presence_name(struct presence *presence, struct subscriber *subscriber, const char *id);
void presence_leave(struct presence *presence, struct subscriber *subscriber);

/*
 * A row for each connected minion. An unnamed subscriber is taken to be the minion that last made a request
 * from its address; such a row has `proved: false`.
 */
struct value *presence_connected(struct presence *presence, struct arena *arena);
size_t presence_count_connected(struct presence *presence);
