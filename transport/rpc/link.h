/* Messages to a minion's `link` worker. A job of the last release may send them, after an upgrade. */
#pragma once

#include "transport/rpc/rpc.h"

/* clang-format off */
/* Sends `load` to a master, and replies with the master's answer. */
#define LINK_REQUEST(FIELD)                                                                        \
    FIELD(load, "load", MAP, REQUIRED)                                                             \
    FIELD(master, "master", TEXT, OPTIONAL)                   /* NULL for any that is connected */ \
    FIELD(no_wait, "impatient", BOOL, OPTIONAL)               /* fail if no master is connected */ \
    FIELD(own_master_only, "own_master_only", BOOL, OPTIONAL) /* send no copy to the other masters */
RPC_SYNC_MESSAGE(link_request, ENDPOINT_LINK, "request", LINK_REQUEST)

/* Replies whether a brine-call with these options may use this link, which is connected. */
#define LINK_SERVES(FIELD)          \
    FIELD(id, "id", TEXT, REQUIRED) \
    FIELD(masters, "masters", LIST, REQUIRED)
RPC_SYNC_MESSAGE(link_serves, ENDPOINT_LINK, "serves", LINK_SERVES)
/* clang-format on */
