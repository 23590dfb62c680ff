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

/*
 * Makes the message, once it has a connection. `challenge` is that connection's, or NULL for a Salt master.
 */
typedef struct bytes exchange_seal(void *context, struct arena *arena, const char *challenge);

struct exchange_events {
    exchange_seal *seal;
    /* A Brine master says that the request is waiting its turn, or no longer is (flow.h). */
    void (*held)(void *context, bool is_held);
    /* The master will never take a request of this size. The exchange is about to fail. */
    void (*too_large)(void *context);
    exchange_done *done;
};

NEVER_NULL struct requester *requester_new(struct ev_loop *loop, const struct config *config);
/* The requester's exchanges must have ended or been cancelled. */
void requester_free(struct requester *requester);

/* Sets the destination of later exchanges. Idle connections are closed, since they may be dead. */
void requester_set_destination(struct requester *requester, const struct wire_destination *to);
/* So that the next exchange goes on a connection that cannot have died unseen. */
void requester_close_idle(struct requester *requester);
void requester_expect_brine(struct requester *requester, bool is_brine);

/* `message` must last until the exchange ends. */
NEVER_NULL struct exchange *exchange_start(struct requester *requester, struct bytes message,
                                           exchange_done *done, void *context);
/* `size` is about that of the message, which is not made until the master has room for it. */
NEVER_NULL struct exchange *exchange_start_sealed(struct requester *requester, size_t size,
                                                  const struct exchange_events *events, void *context);
/* False while the exchange waits for a free connection. */
bool exchange_has_connection(const struct exchange *exchange);
/* `done` is then not called. Takes NULL. */
void exchange_cancel(struct exchange *exchange);
