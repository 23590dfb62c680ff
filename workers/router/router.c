/*
 * The `router` worker: the request port. It frames and forwards, and understands of a request only its lane.
 */
#include <stdlib.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/format/msgpack.h"
#include "transport/channel/challenge.h"
#include "transport/channel/flow.h"
#include "transport/io/listener.h"
#include "transport/wire/wire.h"
#include "workers/common/confine.h"
#include "workers/router/admission.h"
#include "workers/router/dispatch.h"
#include "workers/router/flow.h"
#include "workers/router/local.h"
#include "workers/router/throttle.h"
#include "workers/workers.h"

#define PACKED_TRUE BYTES("\xc3")
#define TOO_MANY_SIGN_INS "there are more sign-ins from this address than max_sign_in_rate allows"

enum {
    MOST_OPEN_PER_PEER = 64,
    /* A sign-in is smaller, so it gets through even while max_unproved_bytes are full. */
    NEGLIGIBLE_BYTES = 8192,
};

TAILQ_HEAD(peers, router_peer);

struct router {
    struct worker *worker;
    struct listener listener;
    struct dispatcher *dispatcher;
    struct admission *admission;
    struct peers unidentified; /* oldest first: the first to go when descriptors run out */
    struct peers minions;
    size_t connections;
    size_t unidentified_count;
    size_t unidentified_bytes; /* of their unfinished messages */
    size_t unidentified_dropped;
    struct throttle *sign_ins;
    size_t throttled;
    size_t cut_short;
    double last_cut_short;
    double next_warning;
};

struct router_peer {
    TAILQ_ENTRY(router_peer) link;
    struct peers *list;
    struct router *router;
    struct wire *wire;
    LIST_HEAD(, peer_request) open;
    size_t open_count;
    size_t unfinished; /* its share of unidentified_bytes */
    size_t unsent;     /* as the dispatcher has counted it */
    bool is_ahead;     /* it has asked for more while a reply was still waiting for it */
    struct challenge challenge;
    struct claim claim;
    struct request_flow flow;
};

struct peer_request {
    struct routed_request routed;
    LIST_ENTRY(peer_request) link;
    struct arena *arena;
    struct router_peer *peer; /* NULL once it has gone */
    struct bytes route;
    struct charge charge;
    bool is_sealed;
};

/* A flood must not fill the log as well. */
static void warn(const struct router_peer *peer, const char *what)
{
    double now = clock_steady();

    if (now < peer->router->next_warning)
        return;
    peer->router->next_warning = now + 1;
    log_warning("Turned away %s: %s", wire_peer_address(peer->wire), what);
}

static void hold_unfinished(struct router_peer *peer, size_t bytes)
{
    peer->router->unidentified_bytes += bytes - peer->unfinished;
    peer->unfinished = bytes;
}

static bool is_unidentified(const struct router_peer *peer)
{
    return peer->list == &peer->router->unidentified;
}

static void peer_leave_list(struct router_peer *peer)
{
    hold_unfinished(peer, 0);
    peer->router->unidentified_count -= is_unidentified(peer);
    TAILQ_REMOVE(peer->list, peer, link);
}

static struct sender_facts facts_of(const struct router_peer *peer)
{
    return (struct sender_facts){!is_unidentified(peer), peer->challenge.is_set};
}

static void count_unsent(struct router_peer *peer, size_t unsent)
{
    dispatcher_count_unsent(peer->router->dispatcher, peer->unsent, unsent);
    peer->unsent = unsent;
}

/* Salt's minion closes its connection after a few seconds, and the router may then have the only copy. */
static bool may_be_result(const struct peer_request *request)
{
    return request->is_sealed && !admission_is_far_over(&request->charge);
}

static void peer_free(struct router_peer *peer)
{
    struct peer_request *request;
    struct peer_request *next;

    LIST_FOREACH_SAFE(request, &peer->open, link, next) {
        request->peer = NULL;
        routed_request_abandon(&request->routed, may_be_result(request));
    }
    admission_cancel(&peer->claim);
    flow_reset(&peer->flow);
    peer_leave_list(peer);
    peer->router->connections--;
    wire_free(peer->wire);
    count_unsent(peer, 0);
    free(peer);
}

/* The tcp transport lets a peer send a request before the last is answered. */
static bool must_await_answer(const struct router_peer *peer)
{
    return peer->is_ahead || peer->open_count >= MOST_OPEN_PER_PEER ||
           (peer->open_count > 1 && admission_is_over(&LIST_FIRST(&peer->open)->charge));
}

static void limit_reading(struct router_peer *peer)
{
    bool is_paused = peer->claim.state == CLAIM_NONE && must_await_answer(peer);

    stream_limit_input(wire_stream(peer->wire), is_paused ? 0 : admission_allowance(&peer->claim));
}

/* A Brine minion has one request open on a connection. */
static bool is_waiting(void *owner)
{
    const struct router_peer *peer = owner;
    const struct peer_request *request = LIST_FIRST(&peer->open);

    return request ? request->routed.stage != STAGE_TASK_RUNS && !request->routed.is_unrepeatable
                   : peer->claim.state == CLAIM_WAITING;
}

static void check_held_soon(struct router_peer *peer)
{
    if (peer->challenge.is_set)
        flow_check_soon(&peer->flow);
}

static void on_claim_changed(void *owner)
{
    struct router_peer *peer = owner;

    limit_reading(peer);
    flow_answer(&peer->flow, true);
    check_held_soon(peer);
}

static void on_request_changed(void *context)
{
    struct peer_request *request = context;

    if (routed_request_is_slow(&request->routed))
        admission_set_aside(&request->charge);
    if (request->peer)
        check_held_soon(request->peer);
}

static void peer_move(struct router_peer *peer, struct peers *list)
{
    if (peer->list)
        peer_leave_list(peer);
    TAILQ_INSERT_TAIL(list, peer, link);
    peer->list = list;
    peer->router->unidentified_count += is_unidentified(peer);
}

static void reply_to(struct router_peer *peer, struct bytes route, struct bytes reply)
{
    if (stream_queued(wire_stream(peer->wire)) > MSGPACK_MAX_MESSAGE)
        stream_abort(wire_stream(peer->wire), "it does not read its replies");
    else
        wire_send(peer->wire, route, reply);
    /* An unidentified peer's replies are not counted, or any host could keep files from the minions. */
    if (!is_unidentified(peer))
        count_unsent(peer, stream_queued(wire_stream(peer->wire)));
}

/* Every request gets one reply. To a minion, one that is not sealed is a failure. */
static void on_handled(void *context, const struct handler_reply *reply, const char *failure)
{
    struct peer_request *request = context;
    struct router_peer *peer = request->peer;

    if (peer) {
        if (reply && reply->from_minion)
            peer_move(peer, &peer->router->minions);
        reply_to(peer, request->route,
                 reply ? value_content(reply->reply)
                       : msgpack_pack(request->arena, value_text(request->arena, failure)));
        LIST_REMOVE(request, link);
        peer->open_count--;
        flow_reset(&peer->flow);
        limit_reading(peer);
    }
    admission_release(&request->charge);
    arena_free(request->arena);
}

/* The `cmd` of a request in clear; empty for a sealed request. */
static struct bytes command_in(struct bytes load)
{
    struct bytes field;

    return msgpack_field(load, "cmd", &field) && msgpack_content(field, &field) ? field : BYTES("");
}

/*
 * A Brine minion gets a challenge ahead of the answer to its sign-in, or on a further connection to a ping.
 */
static void offer_challenge(struct router_peer *peer)
{
    struct arena *arena = arena_new();
    struct value *note = challenge_renew(&peer->challenge, arena);

    map_set(note, FLOW_IS_KNOWN, value_bool(true));
    wire_send_note(peer->wire, note);
    wire_expect_brine(peer->wire);
    arena_free(arena);
}

static bool is_within_rate(const struct router_peer *peer)
{
    struct router *router = peer->router;

    if (throttle_allows(router->sign_ins, wire_peer_address(peer->wire),
                        (double)router->worker->config->max_sign_in_rate, clock_steady()))
        return true;
    router->throttled++;
    warn(peer, TOO_MANY_SIGN_INS);
    return false;
}

static void forward(struct router_peer *peer, struct bytes route, struct bytes message, struct bytes load)
{
    struct arena *arena = arena_new();
    struct peer_request *request = arena_alloc(arena, sizeof *request);
    double arrived = peer->claim.state == CLAIM_NONE ? clock_steady() : peer->claim.arrived;
    struct bytes sealed;
    bool is_sealed = msgpack_content(load, &sealed);
    struct handler_request body = {.message = value_bytes(arena, message),
                                   .address = arena_copy(arena, bytes_of(wire_peer_address(peer->wire))),
                                   .arrived = arrived,
                                   .challenge = is_sealed ? challenge_next(&peer->challenge, arena) : NULL};

    *request = (struct peer_request){.arena = arena, .peer = peer, .is_sealed = is_sealed};
    request->route = (struct bytes){arena_copy(arena, route), route.len};
    request->charge = admission_charge(peer->router->admission, &peer->claim, facts_of(peer), message.len);
    request->routed = (struct routed_request){.lane = lane_for(command_in(load), message.len),
                                              .arena = arena,
                                              .body = body,
                                              .size = request->charge.bytes,
                                              .arrived = arrived,
                                              .sender_gives_up = is_sealed && !peer->challenge.is_set,
                                              .done = on_handled,
                                              .changed = on_request_changed,
                                              .context = request};
    LIST_INSERT_HEAD(&peer->open, request, link);
    peer->open_count++;
    if (is_sealed)
        check_held_soon(peer);
    if (request->routed.lane == LANE_SIGN_IN && !is_within_rate(peer))
        on_handled(request, NULL, TOO_MANY_SIGN_INS);
    else
        dispatcher_submit(peer->router->dispatcher, &request->routed);
}

static void on_message(void *owner, struct bytes route, struct bytes message)
{
    struct router_peer *peer = owner;
    struct bytes load = {0};
    struct bytes field;
    bool wants_challenge = msgpack_field(message, "load", &load) && msgpack_field(load, "brine", &field);

    hold_unfinished(peer, 0);
    peer->is_ahead = stream_queued(wire_stream(peer->wire)) > ROUTING_LARGE;
    if (wants_challenge)
        offer_challenge(peer);
    /*
     * The ping is only for the challenge, and the request behind it can be held only once it has been sent.
     */
    if (wants_challenge && peer->claim.state == CLAIM_NONE && bytes_is(command_in(load), "ping"))
        reply_to(peer, route, PACKED_TRUE);
    else
        forward(peer, route, message, load);
    limit_reading(peer);
}

static void on_drained(void *owner)
{
    struct router_peer *peer = owner;

    count_unsent(peer, 0);
    peer->is_ahead = false;
    limit_reading(peer);
}

static void on_note(void *owner, const struct value *note)
{
    struct router_peer *peer = owner;
    int64_t size = value_whole(map_get(note, FLOW_ROOM), 0);

    if (size <= ROUTING_SMALL || peer->claim.state != CLAIM_NONE || !peer->challenge.is_set)
        return;
    peer->flow.asks_for_room = true;
    if ((size_t)size > peer->router->worker->config->max_message_size) {
        warn(peer, "its request is larger than max_message_size");
        flow_answer(&peer->flow, false);
        return;
    }
    check_held_soon(peer);
    admission_claim(peer->router->admission, &peer->claim, facts_of(peer), 0, (size_t)size);
}

/*
 * Salt's minion may send a large result on a new connection, so no unidentified peer can be held to a small
 * size.
 */
static void on_receiving(void *owner, size_t received, size_t size)
{
    struct router_peer *peer = owner;
    struct router *router = peer->router;

    admission_claim(router->admission, &peer->claim, facts_of(peer), received, size);
    limit_reading(peer);
    if (peer->claim.state == CLAIM_WAITING)
        check_held_soon(peer);
    if (!is_unidentified(peer) || received < NEGLIGIBLE_BYTES)
        return;
    hold_unfinished(peer, received);
    if (router->unidentified_bytes > router->worker->config->max_unproved_bytes) {
        hold_unfinished(peer, 0);
        wire_refuse(peer->wire, "unfinished messages fill max_unproved_bytes");
    }
}

static void count_cut_short(const struct router_peer *peer)
{
    peer->router->cut_short++;
    if (log_limit_allows(&peer->router->last_cut_short))
        log_warning("The connection from %s ended in the middle of a large request. If that was a Salt "
                    "minion's last try at sending a result, the result is lost",
                    wire_peer_address(peer->wire));
}

static void on_closed(void *owner, const char *why)
{
    struct router_peer *peer = owner;

    if (wire_was_refused(peer->wire))
        warn(peer, why);
    else if (peer->claim.state != CLAIM_NONE && !peer->challenge.is_set)
        count_cut_short(peer);
    else
        log_debug("A request connection from %s ended: %s", wire_peer_address(peer->wire), why);
    peer_free(peer);
}

static bool drop_unidentified(void *owner)
{
    struct router *router = owner;

    if (TAILQ_EMPTY(&router->unidentified))
        return false;
    router->unidentified_dropped++;
    peer_free(TAILQ_FIRST(&router->unidentified));
    return true;
}

static void on_accepted(void *owner, int fd)
{
    static const struct wire_events events = {.message = on_message,
                                              .note = on_note,
                                              .closed = on_closed,
                                              .receiving = on_receiving,
                                              .drained = on_drained};
    struct router *router = owner;
    struct router_peer *peer = xcalloc(1, sizeof *peer);

    peer->router = router;
    peer->wire = wire_accept(router->worker->loop, fd, WIRE_ROUTER, router->worker->config, &events, peer);
    peer->claim = (struct claim){on_claim_changed, peer};
    flow_init(&peer->flow, router->worker->loop, peer->wire, is_waiting, peer);
    limit_reading(peer);
    peer_move(peer, &router->unidentified);
    router->connections++;
    if (router->unidentified_count > router->worker->config->max_unproved_connections) {
        warn(TAILQ_FIRST(&router->unidentified), "it was the oldest of more than max_unproved_connections");
        drop_unidentified(router);
    }
}

static void free_peers(struct peers *peers)
{
    struct router_peer *peer;
    struct router_peer *next;

    TAILQ_FOREACH_SAFE(peer, peers, link, next)
        peer_free(peer);
}

bool router_main(struct worker *self, struct error *err)
{
    static const struct listener_events events = {on_accepted, drop_unidentified};
    struct router router = {self, .sign_ins = xcalloc(1, sizeof(struct throttle))};

    TAILQ_INIT(&router.unidentified);
    TAILQ_INIT(&router.minions);
    worker_report(self, "connections", &router.connections);
    router.dispatcher = dispatcher_new(self, drop_unidentified, &router);
    router.admission = admission_new(self);
    worker_report_total(self, "unfinished_dropped", &router.cut_short);
    worker_report_total(self, "strangers_dropped", &router.unidentified_dropped);
    worker_report_total(self, "sign_ins_throttled", &router.throttled);
    listener_start(&router.listener, self->loop, worker_socket(self, ENDPOINT_RET_PORT), &events, &router);

    struct local_requests local = {router.dispatcher, router.admission, clock_steady()};
    struct ipc_server *server = local_requests_serve(self, &local);

    ipc_server_when_full(server, drop_unidentified, &router);
    bool ok = worker_run_confined(self, ALLOW_TLS, err);

    dispatcher_stop(router.dispatcher);
    ipc_server_free(server);
    free_peers(&router.unidentified);
    free_peers(&router.minions);
    dispatcher_free(router.dispatcher);
    admission_free(router.admission);
    free(router.sign_ins);
    return ok;
}
