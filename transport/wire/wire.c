#include "transport/wire/wire.h"

#include <bsd/string.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "crypto/tls.h"
#include "transport/wire/framing.h"
#include "transport/wire/zmtp.h"

enum {
    MAP_OF_TWO = 0x82,
    TLS_FIRST_BYTE = 0x16,
    /* A subscriber has nothing to say but who it is. */
    LONGEST_FROM_SUBSCRIBER = 64 * 1024,
    /* With the beat that saw the last sign of life, that makes three intervals. */
    SILENT_BEATS_ALLOWED = 2,
};

/* A zeromq peer speaks at once; a tcp minion that has reconnected may say nothing at all. */
static const double SILENCE_THAT_MEANS_TCP = 1;

static bool configured_for_tcp(const struct config *config)
{
    return strcmp(config->transport, "tcp") == 0;
}

static void choose_framing(struct wire *wire, const struct framing *framing)
{
    wire->framing = framing;
    framing->start(wire);
}

bool wire_is_established(struct wire *wire)
{
    if (!wire->framing && wire->role == WIRE_PUBLISHER &&
        (configured_for_tcp(wire->config) || clock_steady() - wire->last_heard > SILENCE_THAT_MEANS_TCP))
        choose_framing(wire, &framing_tcp);
    return wire->ready;
}

struct buffer *wire_output(struct wire *wire)
{
    return wire->ready ? stream_output(wire->stream) : &wire->early;
}

size_t wire_message_limit(const struct wire *wire)
{
    return wire->role == WIRE_PUBLISHER ? LONGEST_FROM_SUBSCRIBER : wire->config->max_message_size;
}

void wire_handshake_done(struct wire *wire)
{
    wire->ready = true;
    if (wire->early.len)
        buffer_add(stream_output(wire->stream), buffer_bytes(&wire->early));
    buffer_free(&wire->early);
}

void wire_take_note(struct wire *wire, struct bytes packed)
{
    struct arena *arena = arena_new();
    struct error err;
    struct value *note = packed.len <= LONGEST_FROM_SUBSCRIBER ? msgpack_unpack(arena, packed, &err) : NULL;

    wire->peer_is_brine = true;
    if (value_is(note, VALUE_MAP) && wire->events->note)
        wire->events->note(wire->owner, note);
    arena_free(arena);
}

void wire_take_probe_answer(struct wire *wire)
{
    if (wire->events->probe_answered)
        wire->events->probe_answered(wire->owner);
}

static size_t read_message(struct wire *wire, struct bytes input)
{
    size_t used = wire->framing->read(wire, input);

    /* If nothing was used, the owner has not been called, so the wire is still there. */
    if (!used && wire->events->receiving)
        wire->events->receiving(wire->owner, input.len, MAX(wire->announced, input.len + 1));
    return used;
}

static size_t on_data(void *owner, struct bytes input)
{
    struct wire *wire = owner;
    unsigned char first = (unsigned char)input.data[0];

    wire->last_heard = clock_steady();
    if (!wire->framing && (first == ZMTP_FIRST_BYTE || first == MAP_OF_TWO))
        choose_framing(wire, first == MAP_OF_TWO ? &framing_tcp : &framing_zeromq);
    if (wire->framing)
        return read_message(wire, input);
    stream_abort(wire->stream, first == TLS_FIRST_BYTE
                                   ? "it speaks TLS, and the option ssl is not set"
                                   : "it speaks neither the zeromq transport nor the tcp one");
    return 0;
}

static void on_closed(void *owner, const char *why)
{
    struct wire *wire = owner;

    timer_stop(&wire->heartbeat);
    timer_stop(&wire->connecting);
    if (wire->role == WIRE_ROUTER && stream_tls_has_failed(wire->stream))
        log_warning("Refused a connection from %s: %s", wire->address, why);
    wire->events->closed(wire->owner, why);
}

static void on_drained(void *owner)
{
    struct wire *wire = owner;

    if (wire->events->drained)
        wire->events->drained(wire->owner);
}

/*
 * A peer that is kept waiting cannot answer. If Salt has closed its end, a probe would also make the kernel
 * there discard the request.
 */
static bool probe(struct wire *wire)
{
    bool is_heard = stream_is_reading(wire->stream);

    return (is_heard || wire->peer_is_brine) && wire->framing->probe(wire) && is_heard;
}

/* Beats are counted, not timed, so that a pause of this process is not taken for the peer's silence. */
static void on_beat(void *owner)
{
    struct wire *wire = owner;
    uint64_t signs = stream_signs_of_life(wire->stream);
    bool answer_due = wire_is_established(wire) ? probe(wire) : wire->framing != NULL;

    wire->silent_beats = answer_due && signs == wire->signs_at_last_beat ? wire->silent_beats + 1 : 0;
    wire->signs_at_last_beat = signs;
    if (wire->silent_beats >= SILENT_BEATS_ALLOWED)
        stream_abort(wire->stream, "it has stopped answering heartbeats");
    else
        timer_every(&wire->heartbeat, wire->config->heartbeat_interval);
}

static void on_connect_deadline(void *owner)
{
    struct wire *wire = owner;

    if (!stream_is_connected(wire->stream))
        stream_abort(wire->stream, "the connection was not made within auth_timeout");
}

static struct wire *make(struct ev_loop *loop, int fd, enum wire_role role, const struct config *config,
                         const struct wire_events *events, void *owner)
{
    static const struct stream_events stream_events = {on_data, on_closed, on_drained};
    struct wire *wire = xmalloc(sizeof *wire);

    *wire = (struct wire){.config = config, .events = events, .owner = owner, .role = role};
    wire->stream = stream_new(loop, fd, &stream_events, wire);
    wire->last_heard = clock_steady();
    socket_tune(fd, config);
    timer_init(&wire->connecting, loop, on_connect_deadline, wire);
    timer_init(&wire->heartbeat, loop, on_beat, wire);
    timer_every(&wire->heartbeat, config->heartbeat_interval);
    return wire;
}

static bool encrypt_with(struct wire *wire, struct tls *tls)
{
    static const struct stream_cipher cipher = {tls_receive, tls_failure, tls_is_established,
                                                tls_send,    tls_output,  tls_free};

    if (tls)
        stream_encrypt(wire->stream, &cipher, tls);
    return tls != NULL;
}

struct wire *wire_accept(struct ev_loop *loop, int fd, enum wire_role role, const struct config *config,
                         const struct wire_events *events, void *owner)
{
    struct wire *wire = make(loop, fd, role, config, events, owner);
    struct error err;

    socket_peer_address(fd, wire->address);
    if (tls_is_wanted(config) && !encrypt_with(wire, tls_accept(config, &err))) {
        log_error("Cannot serve %s: %s", wire->address, err.text);
        stream_abort(wire->stream, "TLS cannot be set up");
    }
    return wire;
}

struct wire *wire_dial(struct ev_loop *loop, const struct wire_destination *to, enum wire_role role,
                       const struct config *config, const struct wire_events *events, void *owner,
                       struct error *err)
{
    struct socket_source source = {config->source_address, config->source_interface_name};

    source.port = (int)(role == WIRE_SUBSCRIBER ? config->source_publish_port : config->source_ret_port);

    int fd = socket_connect_tcp(to->address, to->port, &source, err);
    if (fd == -1)
        return NULL;

    struct wire *wire = make(loop, fd, role, config, events, owner);

    if (tls_is_wanted(config) && !encrypt_with(wire, tls_connect(config, to->name, to->address, err))) {
        wire_free(wire);
        return NULL;
    }
    strlcpy(wire->address, to->address, sizeof wire->address);
    timer_after(&wire->connecting, config->auth_timeout);
    choose_framing(wire, configured_for_tcp(config) ? &framing_tcp : &framing_zeromq);
    return wire;
}

void wire_free(struct wire *wire)
{
    if (!wire)
        return;
    timer_stop(&wire->heartbeat);
    timer_stop(&wire->connecting);
    stream_free(wire->stream);
    buffer_free(&wire->early);
    buffer_free(&wire->route);
    free(wire);
}

void wire_write_route(const struct wire *wire, struct buffer *route, uint64_t number)
{
    wire->framing->write_route(route, number);
}

bool wire_route_is(const struct wire *wire, struct bytes route, uint64_t number)
{
    struct buffer expected = {0};

    wire_write_route(wire, &expected, number);

    bool same = bytes_equal(route, buffer_bytes(&expected));

    buffer_free(&expected);
    return same;
}

void wire_send(struct wire *wire, struct bytes route, struct bytes body)
{
    wire->framing->write_message(wire_output(wire), route, body);
}

void wire_publish(struct wire *wire, struct wire_broadcast *broadcast)
{
    if (!wire_is_established(wire))
        return;

    struct blob **framed = &broadcast->framed[wire->framing->index];

    if (!*framed) {
        *framed = blob_new();
        wire->framing->write_publication(&(*framed)->content, wire->config, broadcast->payload);
    }
    stream_share(wire->stream, *framed);
}

void wire_broadcast_release(struct wire_broadcast *broadcast)
{
    for (size_t i = 0; i < COUNT_OF(broadcast->framed); i++) {
        blob_release(broadcast->framed[i]);
        broadcast->framed[i] = NULL;
    }
}

bool wire_subscribe(struct wire *wire, struct bytes hello)
{
    return wire->framing->subscribe(wire, hello);
}

void wire_send_note(struct wire *wire, const struct value *note)
{
    struct buffer packed = {0};

    msgpack_write(&packed, note);
    wire->framing->write_note(wire_output(wire), buffer_bytes(&packed));
    buffer_free(&packed);
}

void wire_expect_brine(struct wire *wire)
{
    wire->peer_is_brine = true;
}

void wire_refuse(struct wire *wire, const char *why)
{
    wire->was_refused = true;
    stream_abort(wire->stream, why);
}

bool wire_was_refused(const struct wire *wire)
{
    return wire->was_refused;
}

struct stream *wire_stream(const struct wire *wire)
{
    return wire->stream;
}

const char *wire_peer_address(const struct wire *wire)
{
    return wire->address;
}

double wire_last_heard(const struct wire *wire)
{
    return wire->last_heard;
}
