#include "transport/channel/channel.h"

#include <bsd/sys/queue.h>
#include <errno.h>
#include <stdlib.h>

#include "common/base/log.h"
#include "common/format/msgpack.h"
#include "transport/channel/challenge.h"
#include "transport/channel/requester.h"
#include "transport/io/task.h"
#include "transport/io/timer.h"
#include "transport/wire/wire.h"

enum {
    /* A kept connection may have died unseen, and then the session may have expired too. */
    MOST_TRIES = 3,
};

struct request {
    TAILQ_ENTRY(request) link;
    struct channel *channel;
    const struct value *load;
    channel_done *done;
    void *context;
    struct timer deadline;

    struct arena *arena; /* of the present try */
    const char *nonce;
    struct exchange *exchange; /* NULL while it waits for a sign-in */
    uint64_t session;
    int tries;
};

struct attempt {
    struct arena *arena; /* NULL unless a sign-in is under way */
    struct task *lookup;
    const struct value *addresses;
    size_t next_address;
    const char *nonce;
    struct exchange *exchange;
    struct timer deadline;
};

struct channel {
    struct ev_loop *loop;
    char *host;
    int port;
    char *address;
    struct sealer sealer;
    struct requester *requester;
    channel_signed_in *report;
    void *owner;

    struct attempt attempt;
    bool signed_in;
    uint64_t session; /* rises with each sign-in */
    TAILQ_HEAD(, request) requests;
};

static void finish(struct request *request, const struct value *result, const char *failure)
{
    TAILQ_REMOVE(&request->channel->requests, request, link);
    exchange_cancel(request->exchange);
    timer_stop(&request->deadline);
    request->done(request->context, result, failure);
    arena_free(request->arena);
    free(request);
}

static void on_reply(void *context, struct bytes reply, const char *failure);

static struct bytes seal(void *context, const char *challenge)
{
    struct request *request = context;
    struct arena *arena = request->arena;

    request->nonce = nonce_new(arena);
    if (challenge)
        request->nonce = arena_printf(arena, "%s" CHALLENGE_MARK "%s", request->nonce, challenge);
    request->session = request->channel->session;
    return sealed_request(arena, &request->channel->sealer, request->load, request->nonce);
}

static void send_if_signed_in(struct request *request)
{
    struct channel *channel = request->channel;

    if (!channel->signed_in || request->exchange)
        return;
    arena_reset(request->arena);
    request->tries++;
    request->exchange = exchange_start_sealed(channel->requester, seal, on_reply, request);
}

static void on_reply(void *context, struct bytes reply, const char *failure)
{
    struct request *request = context;
    struct channel *channel = request->channel;
    const struct value *result = NULL;
    struct error err;

    request->exchange = NULL;
    if (failure)
        error_set(&err, "%s", failure);
    else
        result =
            sealed_open_reply(request->arena, &channel->sealer, request->load, request->nonce, reply, &err);

    bool expired = !result && err.code == EKEYEXPIRED;

    if (result || request->tries == MOST_TRIES || !(failure || expired)) {
        finish(request, result, result ? NULL : err.text);
        return;
    }
    if (expired && request->session == channel->session) {
        channel_sign_out(channel);
        channel_renew(channel);
    }
    send_if_signed_in(request);
}

static void on_request_deadline(void *owner)
{
    struct request *request = owner;

    finish(request, NULL,
           request->exchange ? "the master did not answer in time" : "the master cannot be reached");
}

void channel_request(struct channel *channel, const struct value *load, double timeout, channel_done *done,
                     void *context)
{
    struct request *request = xmalloc(sizeof *request);

    *request = (struct request){.channel = channel, .load = load, .done = done, .context = context};
    request->arena = arena_new();
    TAILQ_INSERT_TAIL(&channel->requests, request, link);
    timer_init(&request->deadline, channel->loop, on_request_deadline, request);
    timer_after(&request->deadline, timeout);
    send_if_signed_in(request);
}

static void on_told(void *arena, const struct value *result, const char *failure)
{
    if (!result)
        log_warning("A message to a master is lost: %s", failure);
    arena_free(arena);
}

void channel_tell(struct channel *channel, const struct value *load)
{
    struct arena *arena = arena_new();

    channel_request(channel, value_copy(arena, load), channel->sealer.config->request_channel_timeout,
                    on_told, arena);
}

void channel_fail_waiting(struct channel *channel, const char *why)
{
    struct request *request;
    struct request *next;

    TAILQ_FOREACH_SAFE(request, &channel->requests, link, next) {
        if (!request->exchange)
            finish(request, NULL, why);
    }
}

static void attempt_clear(struct attempt *attempt)
{
    task_cancel(attempt->lookup);
    exchange_cancel(attempt->exchange);
    timer_stop(&attempt->deadline);
    arena_free(attempt->arena);
    *attempt = (struct attempt){.deadline = attempt->deadline};
}

static void attempt_end(struct channel *channel, enum signin_status status, const char *why_not)
{
    struct request *request;

    attempt_clear(&channel->attempt);
    channel->signed_in = status == SIGNIN_ACCEPTED;
    if (channel->signed_in) {
        channel->session++;
        requester_expect_brine(channel->requester, channel->sealer.credentials.master_is_brine);
    }
    TAILQ_FOREACH(request, &channel->requests, link)
        send_if_signed_in(request);
    channel->report(channel->owner, status, why_not);
}

static void try_next_address(struct channel *channel, const char *last_failure);

static void on_signin_reply(void *context, struct bytes reply, const char *failure)
{
    struct channel *channel = context;
    struct sealer *sealer = &channel->sealer;
    struct error err;

    channel->attempt.exchange = NULL;
    if (failure) {
        try_next_address(channel, failure);
        return;
    }

    enum signin_status status =
        signin_check(sealer->config, sealer->key, channel->attempt.nonce, reply, &sealer->credentials, &err);

    attempt_end(channel, status, status == SIGNIN_ACCEPTED ? NULL : err.text);
}

static void send_signin(struct channel *channel)
{
    const struct config *config = channel->sealer.config;
    struct attempt *attempt = &channel->attempt;

    attempt->nonce = nonce_new(attempt->arena);

    struct value *message = signin_message(attempt->arena, config, channel->sealer.key, attempt->nonce);

    attempt->exchange =
        exchange_start(channel->requester, msgpack_pack(attempt->arena, message), on_signin_reply, channel);
    timer_after(&attempt->deadline, config->auth_timeout * (double)config->auth_tries);
}

static void try_next_address(struct channel *channel, const char *last_failure)
{
    struct attempt *attempt = &channel->attempt;

    if (!attempt->addresses || attempt->next_address == attempt->addresses->count) {
        attempt_end(channel, SIGNIN_UNREACHABLE, last_failure);
        return;
    }
    free(channel->address);
    channel->address = xstrdup(value_cstring(attempt->addresses->items[attempt->next_address++]));
    requester_aim(channel->requester,
                  &(struct wire_destination){channel->host, channel->address, channel->port});
    send_signin(channel);
}

static void on_signin_deadline(void *owner)
{
    struct channel *channel = owner;

    exchange_cancel(channel->attempt.exchange);
    channel->attempt.exchange = NULL;
    try_next_address(channel, "it did not answer the sign-in; do both ends use one transport?");
}

static struct value *look_up(void *context, struct arena *arena, struct error *err)
{
    struct channel *channel = context;

    return address_resolve(arena, channel->sealer.config, channel->host, err);
}

static void on_looked_up(void *context, const struct value *addresses, const char *failure)
{
    struct channel *channel = context;

    channel->attempt.lookup = NULL;
    channel->attempt.addresses = addresses ? value_copy(channel->attempt.arena, addresses) : NULL;
    try_next_address(channel, failure ? failure : "it has no address");
}

void channel_sign_in(struct channel *channel)
{
    const struct config *config = channel->sealer.config;
    struct attempt *attempt = &channel->attempt;

    if (attempt->arena)
        return;
    attempt->arena = arena_new();
    if (address_is_numeric(channel->host)) {
        struct value *only = value_list(attempt->arena);

        list_append_text(only, channel->host);
        on_looked_up(channel, only, NULL);
    } else {
        attempt->lookup = task_start(channel->loop, config->auth_timeout * (double)config->auth_tries,
                                     look_up, on_looked_up, channel);
    }
}

void channel_renew(struct channel *channel)
{
    if (channel->attempt.arena)
        return;
    channel->attempt.arena = arena_new();
    send_signin(channel);
}

void channel_sign_out(struct channel *channel)
{
    channel->signed_in = false;
}

struct channel *channel_new(struct ev_loop *loop, const struct config *config, const struct minion_key *key,
                            const struct master_address *master, channel_signed_in *signed_in, void *owner)
{
    struct channel *channel = xmalloc(sizeof *channel);

    *channel = (struct channel){.loop = loop, .port = master->port, .report = signed_in, .owner = owner};
    channel->host = xstrdup(master->host);
    channel->sealer = (struct sealer){config, key};
    channel->requester = requester_new(loop, config);
    TAILQ_INIT(&channel->requests);
    timer_init(&channel->attempt.deadline, loop, on_signin_deadline, channel);
    return channel;
}

void channel_free(struct channel *channel)
{
    struct request *request;
    struct request *next;

    if (!channel)
        return;
    channel_sign_out(channel);
    attempt_clear(&channel->attempt);
    TAILQ_FOREACH_SAFE(request, &channel->requests, link, next)
        finish(request, NULL, "the link to the master was closed");
    requester_free(channel->requester);
    credentials_clear(&channel->sealer.credentials);
    free(channel->address);
    free(channel->host);
    free(channel);
}

const struct sealer *channel_sealer(const struct channel *channel)
{
    return &channel->sealer;
}

const char *channel_address(const struct channel *channel)
{
    return channel->address;
}

const char *channel_host(const struct channel *channel)
{
    return channel->host;
}
