/*
 * Messages to the master's `store` worker. Cluster members pass them on to each other, and a member sets
 * `stamp` (cluster/minion_data.h). The body of `save_return` is Salt's return load.
 */
#pragma once

#include "transport/rpc/rpc.h"

/* The store, or in a cluster the `cluster` worker, which passes a change on to every member's store. */
static inline struct ipc *store_dial(struct ev_loop *loop, const struct config *config)
{
    return ipc_dial(loop, config, endpoint_or_proxy(config, ENDPOINT_STORE), NULL, NULL);
}

/* clang-format off */
#define STORE_SAVE_JOB(FIELD)        \
    FIELD(job, "job", MAP, REQUIRED) \
    FIELD(minions, "minions", LIST, REQUIRED)
RPC_MESSAGE(store_save_job, "save_job", STORE_SAVE_JOB)

/* A minion's grains, and its pillar if that is the usual one (store/usual_pillar.h). */
#define STORE_SAVE_MINION(FIELD)                                                     \
    FIELD(id, "id", TEXT, REQUIRED)                                                  \
    FIELD(grains, "grains", MAP, REQUIRED)                                           \
    FIELD(pillar, "pillar", ANY, REQUIRED)     /* None keeps the stored one */       \
    FIELD(environments, "environments", ANY, OPTIONAL)                               \
    FIELD(is_usual, "is_usual", ANY, OPTIONAL) /* NULL if the minion does not say */ \
    FIELD(stamp, "stamp", INT, OPTIONAL)
RPC_MESSAGE(store_save_minion, "save_minion", STORE_SAVE_MINION)

/* A Salt minion has signed in; a minion has sent its start event. */
#define STORE_MINION_ID(FIELD) \
    FIELD(id, "id", TEXT, REQUIRED)
RPC_MESSAGE(store_admit_minion, "admit_minion", STORE_MINION_ID)
RPC_MESSAGE(store_start_minion, "start_minion", STORE_MINION_ID)

#define STORE_CLEAR_MINIONS(FIELD)                 \
    FIELD(ids, "ids", LIST, REQUIRED)              \
    FIELD(grains, "grains", BOOL, OPTIONAL)        \
    FIELD(pillar, "pillar", BOOL, OPTIONAL)        \
    FIELD(mine, "clear", BOOL, OPTIONAL)           \
    FIELD(mine_function, "delete", TEXT, OPTIONAL) \
    FIELD(stamp, "stamp", INT, OPTIONAL)
RPC_SYNC_MESSAGE(store_clear_minions, ENDPOINT_STORE, "clear_minions", STORE_CLEAR_MINIONS)

/* Clears the mine, deletes one function's entry and adds `data`, in that order. */
#define STORE_CHANGE_MINE(FIELD)             \
    FIELD(id, "id", TEXT, REQUIRED)          \
    FIELD(clear, "clear", BOOL, OPTIONAL)    \
    FIELD(deleted, "delete", TEXT, OPTIONAL) \
    FIELD(data, "data", MAP, OPTIONAL)       \
    FIELD(stamp, "stamp", INT, OPTIONAL)
RPC_MESSAGE(store_change_mine, "change_mine", STORE_CHANGE_MINE)

/* Replies with the resources' ids that another minion holds. */
#define STORE_SAVE_RESOURCES(FIELD)                                         \
    FIELD(id, "id", TEXT, REQUIRED)                                         \
    FIELD(resources, "resources", MAP, REQUIRED) /* {id: {type, grains}} */ \
    FIELD(stamp, "stamp", INT, OPTIONAL)
RPC_MESSAGE(store_save_resources, "save_resources", STORE_SAVE_RESOURCES)
/* clang-format on */
