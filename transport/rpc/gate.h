/* Messages to the master's `gate` worker. workers/gate/gate.c lists its operations. */
#pragma once

#include "transport/rpc/rpc.h"

/* clang-format off */
/* In every request, beside the operation's own fields. transport/client/gate.h adds it. */
#define GATE_CREDENTIALS(FIELD) \
    FIELD(credentials, "credentials", MAP, OPTIONAL)
RPC_BODY(gate_credentials, "gate", GATE_CREDENTIALS)

/* Calls a runner or a wheel function. */
#define MASTER_CALL(FIELD)                                                                  \
    FIELD(kind, "kind", TEXT, REQUIRED)                         /* runner or wheel */       \
    FIELD(fun, "fun", ANY, REQUIRED)                                                        \
    FIELD(arguments, "arg", LIST, REQUIRED)                     /* as a job carries them */ \
    FIELD(waits, "waits", BOOL, OPTIONAL)                                                   \
    FIELD(placeholder_mark, "placeholder_mark", TEXT, OPTIONAL) /* as struct host has it */ \
    GATE_CREDENTIALS(FIELD)
RPC_MESSAGE(master_call, "call", MASTER_CALL)

#define GATE_MAKE_TOKEN(FIELD) \
    FIELD(token_expire, "token_expire", ANY, OPTIONAL) /* seconds, perhaps as text */
RPC_BODY(gate_make_token, "make_token", GATE_MAKE_TOKEN)

/* Whether the caller may fire the webhook at this path. */
#define GATE_MAY_FIRE(FIELD) \
    FIELD(path, "path", TEXT, REQUIRED)
RPC_BODY(gate_may_fire, "may_fire", GATE_MAY_FIRE)
/* clang-format on */
