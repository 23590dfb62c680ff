/*
 * Connections to a master's request port. Each carries one exchange at a time, as ZeroMQ's REQ demands, and
 * more are opened as needed, so that a slow request holds up no other.
 */
#pragma once

#include <ev.h>

#include "common/config/config.h"

struct requester;
struct exchange;
struct wire_destination;

/* Called once, from the loop, with the packed reply or else a failure. The exchange is gone by then. */
typedef void exchange_done(void *context, struct bytes reply, const char *failure);

/* Makes the message, once it has a connection. `challenge` is that connection's, or NULL for a Salt master.
 */
typedef struct bytes exchange_seal(void *context, const char *challenge);

NEVER_NULL struct requester *requester_new(struct ev_loop *loop, const struct config *config);
/* Its exchanges must have ended or been cancelled. */
void requester_free(struct requester *requester);

/* For the exchanges to come. Idle connections are closed, since they may be dead. */
void requester_aim(struct requester *requester, const struct wire_destination *to);
void requester_expect_brine(struct requester *requester, bool is_brine);

/* `message` must last until the exchange ends. */
NEVER_NULL struct exchange *exchange_start(struct requester *requester, struct bytes message,
                                           exchange_done *done, void *context);
NEVER_NULL struct exchange *exchange_start_sealed(struct requester *requester, exchange_seal *seal,
                                                  exchange_done *done, void *context);
/* `done` is then not called. Takes NULL. */
void exchange_cancel(struct exchange *exchange);
