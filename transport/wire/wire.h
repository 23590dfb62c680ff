/*
 * One connection between a master and a minion, on either of Salt's transports, with its heartbeat.
 * The owner may free it in any callback.
 */
#pragma once

#include "common/config/config.h"
#include "transport/io/socket.h"
#include "transport/io/stream.h"

enum wire_role {
    WIRE_ROUTER,
    WIRE_PUBLISHER,
    WIRE_REQUESTER,
    WIRE_SUBSCRIBER,
};

struct wire;

/* Only `closed` is needed. */
struct wire_events {
    /* `route` says, in the transport's own way, which request this is or answers. `body` is packed. */
    void (*message)(void *owner, struct bytes route, struct bytes body);
    /* From one Brine to another; Salt neither sends nor is sent one. */
    void (*note)(void *owner, const struct value *note);
    /* The peer has answered a probe, so it has read all that was sent before. */
    void (*probe_answered)(void *owner);
    /* The last call. The owner still frees the wire. */
    void (*closed)(void *owner, const char *why);
    /* It holds `received` bytes of a message that is not whole yet, and that has at least `size`. */
    void (*receiving)(void *owner, size_t received, size_t size);
    /* All that was sent has left this process. */
    void (*drained)(void *owner);
};

/* For a master: the peer's first byte tells the transport. */
NEVER_NULL struct wire *wire_accept(struct ev_loop *loop, int fd, enum wire_role role,
                                    const struct config *config, const struct wire_events *events,
                                    void *owner);
struct wire_destination {
    const char *name;    /* as the configuration has it, for TLS */
    const char *address; /* numeric */
    int port;
};

/* For a minion. What is sent before the handshake ends waits for it. */
struct wire *wire_dial(struct ev_loop *loop, const struct wire_destination *to, enum wire_role role,
                       const struct config *config, const struct wire_events *events, void *owner,
                       struct error *err);
void wire_free(struct wire *wire);

/* A requester's route for its request of this number. */
void wire_write_route(const struct wire *wire, struct buffer *route, uint64_t number);
bool wire_route_is(const struct wire *wire, struct bytes route, uint64_t number);
void wire_send(struct wire *wire, struct bytes route, struct bytes body);

/* A publication, framed at most once for each transport however many get it. */
struct wire_broadcast {
    struct bytes payload;
    struct blob *framed[2];
};

/* Nothing is sent to a peer whose transport is not known yet. */
void wire_publish(struct wire *wire, struct wire_broadcast *broadcast);
void wire_broadcast_release(struct wire_broadcast *broadcast);

/* Asks a Salt master for publications. Returns whether probe_answered will confirm it. */
bool wire_subscribe(struct wire *wire, struct bytes hello);

/* Only to a peer that is known to be Brine. A master learns that from the first note that it gets. */
void wire_send_note(struct wire *wire, const struct value *note);
void wire_expect_brine(struct wire *wire);

/* Ends the connection as stream_abort does, for input that the operator should hear of. */
void wire_refuse(struct wire *wire, const char *why);
bool wire_was_refused(const struct wire *wire);

struct stream *wire_stream(const struct wire *wire);
const char *wire_peer_address(const struct wire *wire);
/* By clock_steady. */
double wire_last_heard(const struct wire *wire);
/* Whether the transport is known, or may be taken for granted. */
bool wire_is_established(struct wire *wire);
