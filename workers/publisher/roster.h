/* Who is subscribed, and what is known of those who are not. */
#pragma once

#include <bsd/sys/queue.h>
#include <bsd/sys/tree.h>

#include "crypto/record.h"
#include "transport/wire/wire.h"

struct subscriber {
    TAILQ_ENTRY(subscriber) link; /* among its member's connections, or the unnamed */
    struct publisher *publisher;
    struct wire *wire;
    struct member *member; /* NULL until it has proved its id, which Salt on zeromq never does */
    bool is_brine;
    bool said_goodbye;
    struct introduction *introduction;
    bool is_private; /* it takes publications only under `key` */
    bool is_syndic;  /* known only if it is private */
    struct record_key key;
};

TAILQ_HEAD(subscribers, subscriber);

/* A minion that has been heard from since this worker started. */
struct member {
    RB_ENTRY(member) node;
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

struct roster {
    RB_HEAD(members, member) members;
    struct subscribers unnamed; /* oldest first */
    size_t subscriber_count;
};

void roster_init(struct roster *roster);
/* Its subscribers must have left. */
void roster_release(struct roster *roster);

struct member *roster_find(struct roster *roster, const char *id);
struct member *roster_heard(struct roster *roster, const char *id, const char *address);
/* In the order of their ids; NULL gives the first. */
struct member *roster_next(struct roster *roster, struct member *member);
/* It must have no connection. */
void roster_forget(struct roster *roster, struct member *member);

/* Whether one of the subscribers without a name may be this minion. Takes NULL, for one not heard from. */
bool roster_may_be_nameless(const struct member *member);

void roster_join(struct roster *roster, struct subscriber *subscriber);
void roster_name(struct roster *roster, struct subscriber *subscriber, const char *id);
void roster_leave(struct roster *roster, struct subscriber *subscriber);

/*
 * A row for each connected minion. A nameless subscriber is taken to be the minion that last made a request
 * from its address; such a row has `proved: false`.
 */
struct value *roster_connected(struct roster *roster, struct arena *arena);
size_t roster_count_connected(struct roster *roster);
