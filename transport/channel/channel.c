#include "transport/channel/channel.h"

#include <bsd/sys/queue.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "common/base/log.h"
#include "common/format/msgpack.h"
#include "transport/channel/challenge.h"
#include "transport/channel/requester.h"
#include "transport/io/task.h"
#include "transport/io/timer.h"
#include "transport/wire/wire.h"

enum {
    /* A master says the same of a session that has expired as of a request that it will never take. */
    MOST_REFUSALS = 3,
    SEALING_OVERHEAD = 2048,
    MOST_TOLD_BYTES = 16 << 20,
};

/* After the first try, which may have gone on a kept connection that had died unseen. */
static const double FIRST_PAUSE = 0.1;
static const double LONGEST_PAUSE = 2;

struct channel_request {
    TAILQ_ENTRY(channel_request) link;
    struct channel *channel;
    const struct value *load;
    channel_done *done;
    void *context;
    double timeout;
    struct timer deadline;
    bool is_held;
    bool is_too_large;
    struct arena *arena; /* of the present try */
    const char *nonce;
    struct exchange *exchange; /* NULL while it waits for a sign-in */
    uint64_t session;
    int refusals;
    int breaks; /* of its connections */
    char *last_break;
    struct timer pause;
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
    TAILQ_HEAD(, channel_request) requests;
    size_t held;
    size_t told_bytes;
    size_t lost;
    double last_loss;
};

bool channel_is_repeatable(const struct value *load)
{
    const struct value *cmd = map_get(load, "cmd");

    return !value_is_text(cmd, "minion_pub") && !value_is_text(cmd, "minion_runner");
}

static void on_held(void *context, bool is_held)
{
    struct channel_request *request = context;

    if (is_held == request->is_held)
        return;
    request->is_held = is_held;
    if (is_held) {
        request->channel->held++;
        timer_stop(&request->deadline);
    } else {
        request->channel->held--;
        timer_after(&request->deadline, request->timeout);
    }
}

static void on_too_large(void *context)
{
    struct channel_request *request = context;

    request->is_too_large = true;
}

static void finish(struct channel_request *request, const struct value *result, const char *failure)
{
    on_held(request, false);
    TAILQ_REMOVE(&request->channel->requests, request, link);
    exchange_cancel(request->exchange);
    timer_stop(&request->deadline);
    timer_stop(&request->pause);
    request->done(request->context, result, failure);
    free(request->last_break);
    arena_free(request->arena);
    free(request);
}

static void on_reply(void *context, struct bytes reply, const char *failure);

static struct bytes seal(void *context, struct arena *arena, const char *challenge)
{
    struct channel_request *request = context;

    request->nonce = nonce_new(request->arena);
    if (challenge)
        request->nonce = arena_printf(request->arena, "%s" CHALLENGE_MARK "%s", request->nonce, challenge);
    request->session = request->channel->session;
    return sealed_request(arena, &request->channel->sealer, request->load, request->nonce);
}

static void send_if_signed_in(void *owner)
{
    static const struct exchange_events events = {seal, on_held, on_too_large, on_reply};
    struct channel_request *request = owner;
    struct channel *channel = request->channel;

    if (!channel->signed_in || request->exchange)
        return;
    timer_stop(&request->pause);
    arena_reset(request->arena);
    request->nonce = NULL;
    if (!channel_is_repeatable(request->load))
        requester_close_idle(channel->requester);
    request->exchange = exchange_start_sealed(
        channel->requester, msgpack_size(request->load) + SEALING_OVERHEAD, &events, request);
}

static void on_broken(struct channel_request *request, const char *why)
{
    bool may_have_acted = request->nonce && !channel_is_repeatable(request->load);

    if (may_have_acted || request->is_too_large) {
        finish(request, NULL, why);
        return;
    }
    free(request->last_break);
    request->last_break = xstrdup(why);
    timer_after(&request->pause,
                request->breaks ? fmin(ldexp(FIRST_PAUSE, request->breaks - 1), LONGEST_PAUSE) : 0);
    request->breaks++;
}

static void on_reply(void *context, struct bytes reply, const char *failure)
{
    struct channel_request *request = context;
    struct channel *channel = request->channel;
    struct error err;

    request->exchange = NULL;
    on_held(request, false);
    if (failure) {
        on_broken(request, failure);
        return;
    }

    const struct value *result =
        sealed_open_reply(request->arena, &channel->sealer, request->load, request->nonce, reply, &err);

    if (result || err.code != EKEYEXPIRED || ++request->refusals == MOST_REFUSALS) {
        finish(request, result, result ? NULL : err.text);
        return;
    }
    if (request->session == channel->session) {
        channel_sign_out(channel);
        channel_renew(channel);
    }
    send_if_signed_in(request);
}

static void on_request_deadline(void *owner)
{
    struct channel_request *request = owner;

    if (request->exchange && !exchange_has_connection(request->exchange) && request->channel->held)
        timer_after(&request->deadline, request->timeout);
    else if (request->exchange)
        finish(request, NULL, "the master did not answer in time");
    else if (request->last_break)
        finish(request, NULL,
               arena_printf(request->arena, "the master cannot be reached: %s", request->last_break));
    else
        finish(request, NULL, "the master cannot be reached");
}

struct channel_request *channel_request(struct channel *channel, const struct value *load, double timeout,
                                        channel_done *done, void *context)
{
    struct channel_request *request = xmalloc(sizeof *request);

    *request = (struct channel_request){
        .channel = channel, .load = load, .done = done, .context = context, .timeout = timeout};
    request->arena = arena_new();
    TAILQ_INSERT_TAIL(&channel->requests, request, link);
    timer_init(&request->pause, channel->loop, send_if_signed_in, request);
    timer_init(&request->deadline, channel->loop, on_request_deadline, request);
    timer_after(&request->deadline, timeout);
    send_if_signed_in(request);
    return request;
}

void channel_cancel(struct channel_request *request, const char *why)
{
    finish(request, NULL, why);
}

struct unawaited_request {
    struct arena *arena;
    struct channel *channel;
    size_t bytes;
};

static void count_loss(struct channel *channel, const char *why)
{
    channel->lost++;
    if (log_limit_allows(&channel->last_loss))
        log_warning("Messages to the master %s are lost: %s", channel->host, why);
}

static void on_told(void *context, const struct value *result, const char *failure)
{
    const struct unawaited_request *told = context;

    if (!result)
        count_loss(told->channel, failure);
    told->channel->told_bytes -= told->bytes;
    arena_free(told->arena);
}

void channel_tell(struct channel *channel, const struct value *load)
{
    if (channel->told_bytes > MOST_TOLD_BYTES) {
        count_loss(channel, "16 MiB of them are waiting for it already");
        return;
    }

    struct arena *arena = arena_new();
    struct unawaited_request *told = arena_alloc(arena, sizeof *told);
    const struct value *copy = value_copy(arena, load);

    *told = (struct unawaited_request){arena, channel, arena_size(arena)};
    channel->told_bytes += told->bytes;
    channel_request(channel, copy, channel->sealer.config->request_channel_timeout, on_told, told);
}

size_t channel_lost(const struct channel *channel)
{
    return channel->lost;
}

void channel_fail_waiting(struct channel *channel, const char *why)
{
    struct channel_request *request;
    struct channel_request *next;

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
    struct channel_request *request;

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
    requester_set_destination(channel->requester,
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
    struct channel_request *request;
    struct channel_request *next;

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
