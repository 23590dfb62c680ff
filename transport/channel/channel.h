/* A minion's authenticated request channel to one master. Its owner decides when and how often to sign in. */
#pragma once

#include <ev.h>

#include "transport/channel/address.h"
#include "transport/channel/sealed.h"

struct channel;
struct channel_request;

/* The end of every sign-in, whether the owner began it or a request that found its session expired. */
typedef void channel_signed_in(void *owner, enum signin_status status, const char *why_not);
/* Called once. `result` is NULL on failure, and lasts only for this call. */
typedef void channel_done(void *context, const struct value *result, const char *failure);

NEVER_NULL struct channel *channel_new(struct ev_loop *loop, const struct config *config,
                                       const struct minion_key *key, const struct master_address *master,
                                       channel_signed_in *signed_in, void *owner);
/* The channel's requests fail. Do not call it from one of the channel's callbacks. */
void channel_free(struct channel *channel);

/* Looks the master up afresh, and tries each of its addresses. Does nothing while a sign-in is under way. */
void channel_sign_in(struct channel *channel);
/* The same, but at the address in use and on the connection that is open: for a key that has changed. */
void channel_renew(struct channel *channel);
/* Requests wait from now until the next sign-in. */
void channel_sign_out(struct channel *channel);

/*
 * `load` must last until `done` is called. Within `timeout` the request waits for a sign-in, and is sent
 * again if its connection breaks. That time does not run while a Brine master has it waiting its turn.
 */
NEVER_NULL struct channel_request *channel_request(struct channel *channel, const struct value *load,
                                                   double timeout, channel_done *done, void *context);
/* False for a request that starts a job or a runner, and so is never sent twice. */
bool channel_is_repeatable(const struct value *load);
/* The request fails at once, with `why`. */
void channel_cancel(struct channel_request *request, const char *why);
/* A request whose result is not wanted. It copies `load`, and logs a failure. */
void channel_tell(struct channel *channel, const struct value *load);
/* How many channel_tell requests have failed. */
size_t channel_lost(const struct channel *channel);
/* Fails the requests that are waiting for a sign-in, or for their next try. */
void channel_fail_waiting(struct channel *channel, const char *why);

/* These are valid once the channel has signed in. */
const struct sealer *channel_sealer(const struct channel *channel);
const char *channel_address(const struct channel *channel);
const char *channel_host(const struct channel *channel);
