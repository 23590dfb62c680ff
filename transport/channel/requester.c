#include "transport/channel/requester.h"

#include <bsd/sys/queue.h>
#include <stdlib.h>

#include "transport/io/timer.h"
#include "transport/wire/wire.h"

enum {
    MOST_CONNECTIONS = 32,
};

struct exchange {
    TAILQ_ENTRY(exchange) link;
    struct requester *requester;
    struct connection *connection; /* NULL while it waits for one */
    struct bytes message;
    exchange_done *done;
    void *context;
};

struct connection {
    struct requester *requester;
    struct wire *wire;
    struct exchange *exchange;
    uint64_t number; /* of its latest request */
    uint64_t aim;
};

struct requester {
    struct ev_loop *loop;
    const struct config *config;
    char *address;
    int port;
    uint64_t aim; /* rises with each new address */
    bool is_brine;

    struct connection *idle; /* one is kept */
    size_t connections;
    TAILQ_HEAD(, exchange) waiting;
    struct timer dispatch;
};

static void connection_free(struct connection *connection)
{
    if (!connection)
        return;

    struct requester *requester = connection->requester;

    if (requester->idle == connection)
        requester->idle = NULL;
    requester->connections--;
    wire_free(connection->wire);
    free(connection);
}

static void dispatch_soon(struct requester *requester)
{
    if (!TAILQ_EMPTY(&requester->waiting))
        timer_after(&requester->dispatch, 0);
}

static void finish(struct exchange *exchange, struct bytes reply, const char *failure)
{
    struct exchange ended = *exchange;

    dispatch_soon(exchange->requester);
    free(exchange);
    ended.done(ended.context, reply, failure);
}

static void on_message(void *owner, struct bytes route, struct bytes body)
{
    struct connection *connection = owner;
    struct requester *requester = connection->requester;
    struct exchange *exchange = connection->exchange;

    if (!exchange || !wire_route_is(connection->wire, route, connection->number))
        return;
    connection->exchange = NULL;
    if (!requester->idle && connection->aim == requester->aim)
        requester->idle = connection;
    else
        connection_free(connection); /* the stream keeps `body` until this returns */
    finish(exchange, body, NULL);
}

static void on_closed(void *owner, const char *why)
{
    struct connection *connection = owner;
    struct exchange *exchange = connection->exchange;

    connection_free(connection);
    if (exchange)
        finish(exchange, BYTES(""), why);
}

static struct connection *connection_new(struct requester *requester, struct error *err)
{
    static const struct wire_events events = {.message = on_message, .closed = on_closed};
    struct connection *connection = xmalloc(sizeof *connection);

    *connection = (struct connection){.requester = requester, .aim = requester->aim};
    requester->connections++;
    connection->wire = wire_dial(requester->loop, requester->address, requester->port, WIRE_REQUESTER,
                                 requester->config, &events, connection, err);
    if (!connection->wire) {
        connection_free(connection);
        return NULL;
    }
    if (requester->is_brine)
        wire_expect_brine(connection->wire);
    return connection;
}

static void send_on(struct connection *connection, struct exchange *exchange)
{
    struct buffer route = {0};

    connection->requester->idle = NULL;
    connection->exchange = exchange;
    exchange->connection = connection;
    wire_write_route(connection->wire, &route, ++connection->number);
    wire_send(connection->wire, buffer_bytes(&route), exchange->message);
    buffer_free(&route);
}

static void dispatch(void *owner)
{
    struct requester *requester = owner;
    size_t most = requester->config->source_ret_port ? 1 : MOST_CONNECTIONS;

    while (!TAILQ_EMPTY(&requester->waiting) && (requester->idle || requester->connections < most)) {
        struct exchange *exchange = TAILQ_FIRST(&requester->waiting);
        struct error err;
        struct connection *connection = requester->idle ? requester->idle : connection_new(requester, &err);

        TAILQ_REMOVE(&requester->waiting, exchange, link);
        if (!connection) {
            finish(exchange, BYTES(""), err.text);
            return;
        }
        send_on(connection, exchange);
    }
}

struct requester *requester_new(struct ev_loop *loop, const struct config *config)
{
    struct requester *requester = xcalloc(1, sizeof *requester);

    requester->loop = loop;
    requester->config = config;
    TAILQ_INIT(&requester->waiting);
    timer_init(&requester->dispatch, loop, dispatch, requester);
    return requester;
}

void requester_free(struct requester *requester)
{
    connection_free(requester->idle);
    timer_stop(&requester->dispatch);
    free(requester->address);
    free(requester);
}

void requester_aim(struct requester *requester, const char *address, int port)
{
    connection_free(requester->idle);
    free(requester->address);
    requester->address = xstrdup(address);
    requester->port = port;
    requester->is_brine = false;
    requester->aim++;
}

void requester_expect_brine(struct requester *requester, bool is_brine)
{
    requester->is_brine = is_brine;
    if (is_brine && requester->idle)
        wire_expect_brine(requester->idle->wire);
}

struct exchange *exchange_start(struct requester *requester, struct bytes message, exchange_done *done,
                                void *context)
{
    struct exchange *exchange = xmalloc(sizeof *exchange);

    *exchange =
        (struct exchange){.requester = requester, .message = message, .done = done, .context = context};
    if (requester->idle && TAILQ_EMPTY(&requester->waiting)) {
        send_on(requester->idle, exchange);
    } else {
        TAILQ_INSERT_TAIL(&requester->waiting, exchange, link);
        dispatch_soon(requester);
    }
    return exchange;
}

void exchange_cancel(struct exchange *exchange)
{
    if (!exchange)
        return;
    if (exchange->connection)
        connection_free(exchange->connection); /* a late reply must not be taken for the next */
    else
        TAILQ_REMOVE(&exchange->requester->waiting, exchange, link);
    dispatch_soon(exchange->requester);
    free(exchange);
}
