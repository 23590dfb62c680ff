/* Messages to the master's `publisher` worker. Cluster members pass them on to each other. */
#pragma once

#include "transport/rpc/rpc.h"

/* The publisher, or in a cluster the `cluster` worker, which asks every member's publisher. */
static inline struct ipc *publisher_dial(struct ev_loop *loop, const struct config *config)
{
    return ipc_dial(loop, config, endpoint_or_proxy(config, ENDPOINT_PUBLISHER), NULL, NULL);
}

/* clang-format off */
/* Sends a sealed job to its minions. */
#define PUBLISHER_PUBLISH(FIELD)                                                                     \
    FIELD(payload, "payload", STRING, REQUIRED)                                                      \
    FIELD(restricted, "restricted", STRING, OPTIONAL)       /* for subscribers that may be others */ \
    FIELD(serial, "serial", INT, REQUIRED)                                                           \
    FIELD(minions, "minions", LIST, REQUIRED)                                                        \
    FIELD(timeout, "timeout", NUMBER, REQUIRED)                                                      \
    FIELD(to_syndics, "everyone", BOOL, OPTIONAL)           /* also to any that may be a syndic */   \
    FIELD(lost_member, "expects_strangers", BOOL, OPTIONAL) /* whose minions may come here */
RPC_MESSAGE(publisher_publish, "publish", PUBLISHER_PUBLISH)

/* The minions that were not connected. */
#define PUBLISHER_PUBLISH_REPLY(FIELD)      \
    FIELD(absent, "absent", LIST, REQUIRED) \
    FIELD(awaited, "awaited", MAP, REQUIRED) /* {id: for how many seconds the job is kept for it} */
RPC_BODY(publisher_publish_reply, "publish", PUBLISHER_PUBLISH_REPLY)

/* These minions have had the job from another member. */
#define PUBLISHER_DELIVERED(FIELD)         \
    FIELD(serial, "serial", INT, REQUIRED) \
    FIELD(minions, "minions", LIST, REQUIRED)
RPC_BODY(publisher_delivered, "delivered", PUBLISHER_DELIVERED)

/* A request handler has heard from a minion. */
#define PUBLISHER_HEARD(FIELD)                                              \
    FIELD(id, "id", TEXT, REQUIRED)                                         \
    FIELD(address, "address", TEXT, REQUIRED)                               \
    FIELD(is_brine, "brine", TRISTATE, OPTIONAL)    /* only at a sign-in */ \
    FIELD(subscribed, "subscribed", BOOL, OPTIONAL) /* at another member */ \
    FIELD(subscribed_as_brine, "subscribed_as_brine", BOOL, OPTIONAL)
RPC_MESSAGE(publisher_heard, "heard", PUBLISHER_HEARD)
/* clang-format on */
