/* Messages to the `cluster` worker, and through it to the other members. The functions block. */
#pragma once

#include "transport/rpc/rpc.h"

/* For work whose size is the operator's data. A member that dies ends the wait sooner. */
#define CLUSTER_BULK_SECONDS 3600.0

/* For an operation that the worker answers or commits itself. */
struct value *cluster_ask(struct arena *arena, const struct config *config, const char *op,
                          const struct value *body, struct error *err);

/* NULL outside a cluster. */
static inline struct ipc *cluster_dial(struct ev_loop *loop, const struct config *config)
{
    return config->cluster_id ? ipc_dial(loop, config, ENDPOINT_CLUSTER, NULL, NULL) : NULL;
}

/* clang-format off */
/* As RPC_MESSAGE, and NAME_sync(arena, config, &message, err) is as cluster_ask. */
#define CLUSTER_MESSAGE(name, op, FIELDS)                                                     \
    RPC_MESSAGE(name, op, FIELDS)                                                             \
    static inline struct value *name##_sync(struct arena *arena, const struct config *config, \
                                            const struct name *message, struct error *err)    \
    {                                                                                         \
        return cluster_ask(arena, config, op, name##_pack(arena, message), err);              \
    }

/*
 * Puts a minion's key in the directory `to`, and replies True. False means that `from` was out of date, and
 * that this member's directories are now right.
 */
#define CLUSTER_OFFER_KEY(FIELD)                                 \
    FIELD(id, "id", TEXT, REQUIRED)                              \
    FIELD(pem, "pem", STRING, REQUIRED)                          \
    FIELD(from, "from", TEXT, OPTIONAL) /* NULL for a new key */ \
    FIELD(to, "to", TEXT, REQUIRED)
CLUSTER_MESSAGE(cluster_offer_key, "offer_key", CLUSTER_OFFER_KEY)

/* Moves minions' keys, and replies with the ids that it moved. */
#define CLUSTER_CHANGE_KEYS(FIELD)                             \
    FIELD(keys, "keys", MAP, REQUIRED) /* {directory: [id]} */ \
    FIELD(to, "to", TEXT, OPTIONAL)    /* NULL deletes them */
CLUSTER_MESSAGE(cluster_change_keys, "change_keys", CLUSTER_CHANGE_KEYS)

/* Replies with the token's login, or None. */
#define CLUSTER_FIND_TOKEN(FIELD) \
    FIELD(hash, "hash", TEXT, REQUIRED)
RPC_MESSAGE(cluster_find_token, "find_token", CLUSTER_FIND_TOKEN)

#define CLUSTER_CHANGE_TOKEN(FIELD)     \
    FIELD(hash, "hash", TEXT, REQUIRED) \
    FIELD(login, "login", MAP, OPTIONAL) /* NULL drops the token */
RPC_MESSAGE(cluster_change_token, "change_token", CLUSTER_CHANGE_TOKEN)

/* The fields of these five are the arguments of the runners cluster.*. */
#define CLUSTER_NAME(FIELD) \
    FIELD(name, "name", TEXT, REQUIRED)
CLUSTER_MESSAGE(cluster_remove_peer, "remove_peer", CLUSTER_NAME)
RPC_BODY(cluster_ring_destroy, "ring_destroy", CLUSTER_NAME)

#define CLUSTER_RING_CREATE(FIELD)      \
    FIELD(name, "name", TEXT, REQUIRED) \
    FIELD(voters, "voters", LIST, REQUIRED)
RPC_BODY(cluster_ring_create, "ring_create", CLUSTER_RING_CREATE)

#define CLUSTER_RING_SET(FIELD)               \
    FIELD(name, "name", TEXT, REQUIRED)       \
    FIELD(members, "members", TEXT, OPTIONAL) \
    FIELD(replicas, "replicas", ANY, OPTIONAL) /* not an INT, since 0 must arrive, to be refused */
RPC_BODY(cluster_ring_set, "ring_set", CLUSTER_RING_SET)

#define CLUSTER_ROUTE(FIELD)                      \
    FIELD(data_type, "data_type", TEXT, REQUIRED) \
    FIELD(ring, "ring", TEXT, OPTIONAL) /* NULL clears the route */
RPC_BODY(cluster_route, "route", CLUSTER_ROUTE)

/* To another member: drop the jobs that it does not own in this ring. */
#define CLUSTER_SHED(FIELD)             \
    FIELD(ring, "ring", TEXT, REQUIRED) \
    FIELD(dry_run, "dry_run", BOOL, OPTIONAL)
RPC_BODY(cluster_shed, "shed", CLUSTER_SHED)

/* Has the worker send a request to other members. */
#define PEER_QUESTION(FIELD)                                              \
    FIELD(peer, "peer", TEXT, OPTIONAL) /* NULL for every other member */ \
    FIELD(op, "op", TEXT, REQUIRED)                                       \
    FIELD(body, "body", ANY, OPTIONAL)                                    \
    FIELD(timeout, "timeout", NUMBER, REQUIRED)
RPC_BODY(peer_question, "ask_peers", PEER_QUESTION)
/* clang-format on */

/* {member: {result} or {error, code?}}. */
struct value *cluster_ask_peers(struct arena *arena, const struct config *config,
                                const struct peer_question *question, struct error *err);
/* The result from one member. */
struct value *cluster_ask_peer(struct arena *arena, const struct config *config,
                               const struct peer_question *question, struct error *err);
/* cluster_ask_peer in two steps, so that several members work at once. */
struct ipc_question *cluster_ask_peer_begin(struct arena *arena, const struct config *config,
                                            const struct peer_question *question, struct error *err);
struct value *cluster_ask_peer_finish(struct ipc_question *asked, struct error *err);

/* The other members' names, from the worker's "view". */
NEVER_NULL struct value *cluster_peers_in(struct arena *arena, const struct value *view);
/* Gives this member's store a change, and waits until it is durable. */
struct value *cluster_ask_store(struct arena *arena, const struct config *config, const char *op,
                                const struct value *body, struct error *err);
