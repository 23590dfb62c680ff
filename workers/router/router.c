/* The request port. It frames and forwards, and understands of a request only which lane it belongs in. */
#include <stdlib.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/format/msgpack.h"
#include "transport/channel/challenge.h"
#include "transport/io/listener.h"
#include "transport/wire/wire.h"
#include "workers/common/confine.h"
#include "workers/router/dispatch.h"
#include "workers/router/throttle.h"
#include "workers/workers.h"

#define TOO_MANY_SIGN_INS "there are more sign-ins from this address than max_sign_in_rate allows"

enum {
    MOST_OPEN_PER_PEER = 64,
    /* What a waiting request costs besides its own bytes. */
    REQUEST_OVERHEAD = 2048,
    /* A sign-in is smaller, so it gets through even while max_unproved_bytes are full. */
    NEGLIGIBLE_BYTES = 8192,
};

TAILQ_HEAD(peers, peer);

struct router {
    struct worker *worker;
    struct listener listener;
    struct dispatcher *dispatcher;
    struct peers strangers; /* oldest first: the first to go when descriptors run out */
    struct peers minions;
    size_t connections;
    size_t stranger_count;
    size_t stranger_bytes; /* of their unfinished messages */
    size_t shed;
    struct throttle *sign_ins;
    size_t throttled;
    double next_warning;
};

struct peer {
    TAILQ_ENTRY(peer) link;
    struct peers *list;
    struct router *router;
    struct wire *wire;
    LIST_HEAD(, forwarded) open;
    size_t open_count;
    size_t unfinished; /* its share of stranger_bytes */
    struct challenge challenge;
};

struct forwarded {
    struct errand errand;
    LIST_ENTRY(forwarded) link;
    struct arena *arena;
    struct peer *peer; /* NULL once it has gone */
    struct bytes route;
};

/* A flood must not fill the log as well. */
static void warn(const struct peer *peer, const char *what)
{
    double now = clock_steady();

    if (now < peer->router->next_warning)
        return;
    peer->router->next_warning = now + 1;
    log_warning("Turned away %s: %s", wire_peer_address(peer->wire), what);
}

static void hold_unfinished(struct peer *peer, size_t bytes)
{
    peer->router->stranger_bytes += bytes - peer->unfinished;
    peer->unfinished = bytes;
}

static bool is_stranger(const struct peer *peer)
{
    return peer->list == &peer->router->strangers;
}

static void peer_leave_list(struct peer *peer)
{
    hold_unfinished(peer, 0);
    peer->router->stranger_count -= is_stranger(peer);
    TAILQ_REMOVE(peer->list, peer, link);
}

static void peer_free(struct peer *peer)
{
    struct forwarded *request;

    LIST_FOREACH(request, &peer->open, link) {
        request->peer = NULL;
        request->errand.abandoned = true;
    }
    peer_leave_list(peer);
    peer->router->connections--;
    wire_free(peer->wire);
    free(peer);
}

static void peer_move(struct peer *peer, struct peers *list)
{
    if (peer->list)
        peer_leave_list(peer);
    TAILQ_INSERT_TAIL(list, peer, link);
    peer->list = list;
    peer->router->stranger_count += is_stranger(peer);
}

/* Every request gets one reply. To a minion, one that is not sealed means "try again". */
static void on_handled(void *context, const struct value *result, const char *failure)
{
    struct forwarded *request = context;
    struct peer *peer = request->peer;

    if (peer) {
        struct bytes reply = result ? value_content(map_get(result, "reply"))
                                    : msgpack_pack(request->arena, value_text(request->arena, failure));

        if (value_truthy(map_get(result, "from_minion")))
            peer_move(peer, &peer->router->minions);
        if (stream_queued(wire_stream(peer->wire)) > MSGPACK_MAX_MESSAGE)
            stream_abort(wire_stream(peer->wire), "it does not read its replies");
        else
            wire_send(peer->wire, request->route, reply);
        LIST_REMOVE(request, link);
        peer->open_count--;
    }
    arena_free(request->arena);
}

static enum lane lane_of(struct bytes cmd)
{
    if (bytes_is(cmd, "_auth"))
        return LANE_SIGN_IN;
    return bytes_is(cmd, "publish") ? LANE_PUBLISH : LANE_GENERAL;
}

/* Empty for a sealed request. */
static struct bytes clear_command(struct bytes message)
{
    struct bytes field;
    bool found = msgpack_field(message, "load", &field) && msgpack_field(field, "cmd", &field) &&
                 msgpack_content(field, &field);

    return found ? field : BYTES("");
}

/* A Brine minion gets a challenge ahead of the answer to its sign-in, or on a further connection to a ping.
 */
static void keep_challenge(struct peer *peer, struct bytes message, struct value *body)
{
    struct bytes load;
    struct bytes field;

    if (!msgpack_field(message, "load", &load))
        return;
    if (msgpack_content(load, &field))
        map_set_text(body, "challenge", challenge_next(&peer->challenge, body->arena));
    else if (msgpack_field(load, "brine", &field))
        wire_send_note(peer->wire, challenge_renew(&peer->challenge, body->arena));
}

static bool is_within_rate(const struct peer *peer)
{
    struct router *router = peer->router;

    if (throttle_allows(router->sign_ins, wire_peer_address(peer->wire),
                        (double)router->worker->config->max_sign_in_rate, clock_steady()))
        return true;
    router->throttled++;
    warn(peer, TOO_MANY_SIGN_INS);
    return false;
}

static void on_message(void *owner, struct bytes route, struct bytes message)
{
    struct peer *peer = owner;

    hold_unfinished(peer, 0);
    if (peer->open_count == MOST_OPEN_PER_PEER) {
        stream_abort(wire_stream(peer->wire), "it has more than 64 requests open");
        return;
    }

    struct arena *arena = arena_new();
    struct forwarded *request = arena_alloc(arena, sizeof *request);
    struct value *body = value_map(arena);

    map_set(body, "message", value_bytes(arena, message));
    map_set_text(body, "address", wire_peer_address(peer->wire));
    keep_challenge(peer, message, body);
    *request =
        (struct forwarded){.arena = arena, .peer = peer, .route = {arena_copy(arena, route), route.len}};
    request->errand = (struct errand){.lane = lane_of(clear_command(message)),
                                      .op = "remote",
                                      .body = body,
                                      .size = message.len + REQUEST_OVERHEAD,
                                      .done = on_handled,
                                      .context = request};
    LIST_INSERT_HEAD(&peer->open, request, link);
    peer->open_count++;
    if (request->errand.lane == LANE_SIGN_IN && !is_within_rate(peer))
        on_handled(request, NULL, TOO_MANY_SIGN_INS);
    else
        dispatcher_submit(peer->router->dispatcher, &request->errand);
}

/* Salt's minion may send a large result on a new connection, so no stranger can be held to a small size. */
static void on_waiting(void *owner, size_t bytes)
{
    struct peer *peer = owner;
    struct router *router = peer->router;

    if (!is_stranger(peer) || bytes < NEGLIGIBLE_BYTES)
        return;
    hold_unfinished(peer, bytes);
    if (router->stranger_bytes > router->worker->config->max_unproved_bytes) {
        hold_unfinished(peer, 0);
        wire_refuse(peer->wire, "unfinished messages fill max_unproved_bytes");
    }
}

static void on_closed(void *owner, const char *why)
{
    struct peer *peer = owner;

    if (wire_was_refused(peer->wire))
        warn(peer, why);
    else
        log_debug("A request connection from %s ended: %s", wire_peer_address(peer->wire), why);
    peer_free(peer);
}

static bool shed_stranger(void *owner)
{
    struct router *router = owner;

    if (TAILQ_EMPTY(&router->strangers))
        return false;
    router->shed++;
    peer_free(TAILQ_FIRST(&router->strangers));
    return true;
}

static void on_accepted(void *owner, int fd)
{
    static const struct wire_events events = {
        .message = on_message, .closed = on_closed, .waiting = on_waiting};
    struct router *router = owner;
    struct peer *peer = xcalloc(1, sizeof *peer);

    peer->router = router;
    peer->wire = wire_accept(router->worker->loop, fd, WIRE_ROUTER, router->worker->config, &events, peer);
    peer_move(peer, &router->strangers);
    router->connections++;
    if (router->stranger_count > router->worker->config->max_unproved_connections) {
        warn(TAILQ_FIRST(&router->strangers), "it was the oldest of more than max_unproved_connections");
        shed_stranger(router);
    }
}

/* From a command or another worker; the socket's mode is their credential. */
static void serve_local(void *owner, struct ipc_request *request)
{
    struct router *router = owner;
    struct errand *errand = arena_alloc(request->arena, sizeof *errand);

    *errand = (struct errand){.lane = lane_of(value_content(map_get(request->body, "cmd"))),
                              .op = "local",
                              .body = request->body,
                              .size = arena_size(request->arena),
                              .done = ipc_relay,
                              .context = request};
    dispatcher_submit(router->dispatcher, errand);
}

static void free_peers(struct peers *peers)
{
    struct peer *peer;
    struct peer *next;

    TAILQ_FOREACH_SAFE(peer, peers, link, next)
        peer_free(peer);
}

bool router_main(struct worker *self, struct error *err)
{
    static const struct listener_events events = {on_accepted, shed_stranger};
    static const struct ipc_op ops[] = {{"request", serve_local}, {0}};
    static const struct ipc_service service = {ops};
    struct router router = {self, .sign_ins = xcalloc(1, sizeof(struct throttle))};

    TAILQ_INIT(&router.strangers);
    TAILQ_INIT(&router.minions);
    worker_report(self, "connections", &router.connections);
    router.dispatcher = dispatcher_new(self);
    worker_report_total(self, "strangers_dropped", &router.shed);
    worker_report_total(self, "sign_ins_throttled", &router.throttled);
    listener_start(&router.listener, self->loop, worker_socket(self, ENDPOINT_RET_PORT), &events, &router);

    struct ipc_server *local =
        ipc_server_new(self->loop, worker_socket(self, ENDPOINT_ROUTER), &service, &router);
    bool ok = worker_run_confined(self, ALLOW_TLS, err);

    free_peers(&router.strangers);
    free_peers(&router.minions);
    dispatcher_free(router.dispatcher);
    ipc_server_free(local);
    free(router.sign_ins);
    return ok;
}
