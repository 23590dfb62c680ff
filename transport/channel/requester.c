#include "transport/channel/requester.h"

#include <bsd/sys/queue.h>
#include <stdlib.h>

#include "common/format/msgpack.h"
#include "transport/channel/challenge.h"
#include "transport/channel/flow.h"
#include "transport/channel/signin.h"
#include "transport/io/timer.h"
#include "transport/wire/wire.h"

enum {
    MOST_CONNECTIONS = 32,
    SPARE_SECONDS = 5,
};

struct exchange {
    TAILQ_ENTRY(exchange) link;
    struct requester *requester;
    struct connection *connection; /* NULL while it waits for one */
    struct bytes message;
    const struct exchange_events *sealed; /* or NULL, if it was started with `message` */
    size_t size;
    exchange_done *done;
    void *context;
};

struct connection {
    LIST_ENTRY(connection) link;
    bool is_idle;
    struct requester *requester;
    struct wire *wire;
    struct exchange *exchange;
    uint64_t number; /* of its latest request */
    uint64_t destination_number;
    struct challenge challenge;
    bool is_asking; /* for the challenge, before its exchange */
    bool has_asked;
    bool knows_flow;
    bool awaits_room;
};

struct requester {
    struct ev_loop *loop;
    const struct config *config;
    char *name;
    char *address;
    int port;
    uint64_t destination_number; /* rises with each new address */
    bool is_brine;

    LIST_HEAD(, connection) idle; /* the last used first */
    struct timer trim;            /* leaves one of them, so that a quiet minion costs its master little */
    size_t connections;
    TAILQ_HEAD(, exchange) waiting;
    struct timer dispatch;
};

static void leave_idle(struct connection *connection)
{
    if (connection->is_idle)
        LIST_REMOVE(connection, link);
    connection->is_idle = false;
}

static void connection_free(struct connection *connection)
{
    leave_idle(connection);
    connection->requester->connections--;
    wire_free(connection->wire);
    free(connection);
}

static void close_from(struct connection *idle)
{
    while (idle) {
        struct connection *next = LIST_NEXT(idle, link);

        connection_free(idle);
        idle = next;
    }
}

static void trim(void *owner)
{
    const struct requester *requester = owner;

    if (!LIST_EMPTY(&requester->idle))
        close_from(LIST_NEXT(LIST_FIRST(&requester->idle), link));
}

static void become_idle(struct connection *connection)
{
    struct requester *requester = connection->requester;

    if (!LIST_EMPTY(&requester->idle) && !timer_is_set(&requester->trim))
        timer_after(&requester->trim, SPARE_SECONDS);
    LIST_INSERT_HEAD(&requester->idle, connection, link);
    connection->is_idle = true;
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

static void send_message(struct connection *connection, struct bytes message)
{
    struct buffer route = {0};

    wire_write_route(connection->wire, &route, ++connection->number);
    wire_send(connection->wire, buffer_bytes(&route), message);
    buffer_free(&route);
}

/* Any master answers this, so one that sets no challenges costs only the round trip. */
static struct bytes challenge_request(struct arena *arena)
{
    struct value *message = value_map(arena);
    struct value *load = value_map(arena);

    map_set_text(load, "cmd", "ping");
    map_set(load, "brine", value_bool(true));
    map_set_text(message, "enc", "clear");
    map_set(message, "load", load);
    map_set_int(message, "version", PROTOCOL_VERSION);
    return msgpack_pack(arena, message);
}

static void send_request(struct connection *connection)
{
    const struct exchange *exchange = connection->exchange;
    struct arena *arena = arena_new();
    const char *challenge = exchange->sealed && connection->requester->is_brine
                                ? challenge_next(&connection->challenge, arena)
                                : NULL;

    send_message(connection, exchange->sealed ? exchange->sealed->seal(exchange->context, arena, challenge)
                                              : exchange->message);
    arena_free(arena);
}

static void ask_for_challenge(struct connection *connection)
{
    struct arena *arena = arena_new();

    send_message(connection, challenge_request(arena));
    arena_free(arena);
}

static void ask_for_room(const struct connection *connection)
{
    struct arena *arena = arena_new();
    struct value *note = value_map(arena);

    map_set_int(note, FLOW_ROOM, (int64_t)connection->exchange->size);
    wire_send_note(connection->wire, note);
    arena_free(arena);
}

static void send_on(struct connection *connection, struct exchange *exchange)
{
    leave_idle(connection);
    connection->exchange = exchange;
    exchange->connection = connection;
    connection->is_asking = exchange->sealed && connection->requester->is_brine &&
                            !connection->challenge.is_set && !connection->has_asked;
    connection->has_asked |= connection->is_asking;
    connection->awaits_room = connection->knows_flow && exchange->size > FLOW_LARGEST_UNASKED;
    if (connection->is_asking)
        ask_for_challenge(connection);
    else if (connection->awaits_room)
        ask_for_room(connection);
    else
        send_request(connection);
}

static void on_note(void *owner, const struct value *note)
{
    struct connection *connection = owner;
    const struct exchange *exchange = connection->exchange;
    const struct value *room = connection->awaits_room ? map_get(note, FLOW_ROOM) : NULL;
    const struct value *held = map_get(note, FLOW_HELD);

    challenge_take(&connection->challenge, note);
    connection->knows_flow |= value_truthy(map_get(note, FLOW_IS_KNOWN));
    if (!exchange)
        return;
    connection->awaits_room &= !room;
    if (value_truthy(room)) {
        send_request(connection);
    } else if (room) {
        if (exchange->sealed)
            exchange->sealed->too_large(exchange->context);
        stream_abort(wire_stream(connection->wire),
                     "the request is larger than the master's max_message_size");
    }
    if (exchange->sealed && (room || held))
        exchange->sealed->held(exchange->context, value_truthy(held));
}

static void on_message(void *owner, struct bytes route, struct bytes body)
{
    struct connection *connection = owner;
    struct requester *requester = connection->requester;
    struct exchange *exchange = connection->exchange;

    if (!exchange || !wire_route_is(connection->wire, route, connection->number))
        return;
    if (connection->is_asking) {
        send_on(connection, exchange);
        return;
    }
    connection->exchange = NULL;
    if (connection->destination_number == requester->destination_number)
        become_idle(connection);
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
    static const struct wire_events events = {.message = on_message, .note = on_note, .closed = on_closed};
    struct connection *connection = xmalloc(sizeof *connection);

    *connection =
        (struct connection){.requester = requester, .destination_number = requester->destination_number};
    requester->connections++;
    connection->wire = wire_dial(
        requester->loop, &(struct wire_destination){requester->name, requester->address, requester->port},
        WIRE_REQUESTER, requester->config, &events, connection, err);
    if (!connection->wire) {
        connection_free(connection);
        return NULL;
    }
    if (requester->is_brine)
        wire_expect_brine(connection->wire);
    return connection;
}

static void dispatch(void *owner)
{
    struct requester *requester = owner;
    size_t most = requester->config->source_ret_port ? 1 : MOST_CONNECTIONS;

    while (!TAILQ_EMPTY(&requester->waiting) &&
           (!LIST_EMPTY(&requester->idle) || requester->connections < most)) {
        struct exchange *exchange = TAILQ_FIRST(&requester->waiting);
        struct error err;
        struct connection *connection =
            LIST_EMPTY(&requester->idle) ? connection_new(requester, &err) : LIST_FIRST(&requester->idle);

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
    timer_init(&requester->trim, loop, trim, requester);
    return requester;
}

void requester_free(struct requester *requester)
{
    requester_close_idle(requester);
    timer_stop(&requester->trim);
    timer_stop(&requester->dispatch);
    free(requester->name);
    free(requester->address);
    free(requester);
}

void requester_set_destination(struct requester *requester, const struct wire_destination *to)
{
    requester_close_idle(requester);
    free(requester->name);
    free(requester->address);
    requester->name = xstrdup(to->name);
    requester->address = xstrdup(to->address);
    requester->port = to->port;
    requester->is_brine = false;
    requester->destination_number++;
}

void requester_close_idle(struct requester *requester)
{
    close_from(LIST_FIRST(&requester->idle));
}

void requester_expect_brine(struct requester *requester, bool is_brine)
{
    requester->is_brine = is_brine;
    for (struct connection *idle = LIST_FIRST(&requester->idle); is_brine && idle;
         idle = LIST_NEXT(idle, link))
        wire_expect_brine(idle->wire);
}

static struct exchange *start(struct exchange wanted)
{
    struct requester *requester = wanted.requester;
    struct exchange *exchange = xmalloc(sizeof *exchange);

    *exchange = wanted;
    if (!LIST_EMPTY(&requester->idle) && TAILQ_EMPTY(&requester->waiting)) {
        send_on(LIST_FIRST(&requester->idle), exchange);
    } else {
        TAILQ_INSERT_TAIL(&requester->waiting, exchange, link);
        dispatch_soon(requester);
    }
    return exchange;
}

struct exchange *exchange_start(struct requester *requester, struct bytes message, exchange_done *done,
                                void *context)
{
    return start(
        (struct exchange){.requester = requester, .message = message, .done = done, .context = context});
}

struct exchange *exchange_start_sealed(struct requester *requester, size_t size,
                                       const struct exchange_events *events, void *context)
{
    return start((struct exchange){
        .requester = requester, .sealed = events, .size = size, .done = events->done, .context = context});
}

bool exchange_has_connection(const struct exchange *exchange)
{
    return exchange->connection != NULL;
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
