/* Messages between the router and a request handler. workers/common/routing.h has the progress reports. */
#pragma once

#include "transport/rpc/rpc.h"

/* clang-format off */
/* The body of `remote`, with the first four fields, and of `local`, with `load`. */
#define HANDLER_REQUEST(FIELD)                                                                   \
    FIELD(message, "message", STRING, OPTIONAL)     /* as it came from the network */            \
    FIELD(address, "address", TEXT, OPTIONAL)                                                    \
    FIELD(arrived, "arrived", NUMBER, OPTIONAL)     /* when it began to, by clock_steady */      \
    FIELD(challenge, "challenge", TEXT, OPTIONAL)   /* of its connection, if it is sealed */     \
    FIELD(load, "load", ANY, OPTIONAL)                                                           \
    FIELD(is_repeat, "repeat", BOOL, OPTIONAL)      /* an earlier try may have had its effect */ \
    FIELD(is_last_try, "last_try", BOOL, OPTIONAL)                                               \
    FIELD(was_deferred, "deferred", BOOL, OPTIONAL) /* it has waited its turn in the router */   \
    FIELD(jid, "jid", TEXT, OPTIONAL)               /* as an earlier try has reported it */
RPC_BODY(handler_request, "remote or local", HANDLER_REQUEST)

/* It has one of `reply`, `answer`, `retry` and `defer`. */
#define HANDLER_REPLY(FIELD)                                                                    \
    FIELD(reply, "reply", STRING, OPTIONAL)           /* packed, for the network */             \
    FIELD(from_minion, "from_minion", BOOL, OPTIONAL) /* the sender has proved its id */        \
    FIELD(answer, "answer", ANY, OPTIONAL)            /* for a local request */                 \
    FIELD(retry, "retry", TEXT, OPTIONAL)             /* why the router is to try again soon */ \
    FIELD(may_have_acted, "may_have_acted", BOOL, OPTIONAL)                                     \
    FIELD(defer, "defer", BOOL, OPTIONAL)             /* try again after the earlier pillars */
RPC_BODY(handler_reply, "remote or local", HANDLER_REPLY)
/* clang-format on */
