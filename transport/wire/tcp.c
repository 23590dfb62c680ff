/* The tcp transport: a stream of maps {head, body}, with no lengths. A route is the packed head. */
#include <inttypes.h>
#include <stdio.h>

#include "transport/wire/framing.h"

/*
 * These are msgpack. Heads: {}, {brine: 0} for a note, {brine: 1} for a probe and {brine: 2} for its answer.
 */
#define NO_HEAD BYTES("\x80")
#define BRINE_HEAD(kind)                                                                                     \
    BYTES("\x81\xa5"                                                                                         \
          "brine" kind)
#define NOTE_HEAD BRINE_HEAD("\x00")
#define PROBE_HEAD BRINE_HEAD("\x01")
#define ANSWER_HEAD BRINE_HEAD("\x02")
#define NOTHING BYTES("\xc0")

enum {
    /* Requests are numbered from 1. */
    PROBE_NUMBER = 0,
};

static void start(struct wire *wire)
{
    wire_handshake_done(wire);
}

static void write_frame_start(struct buffer *out, struct bytes head)
{
    msgpack_write_map_header(out, 2);
    msgpack_write_text(out, "head");
    buffer_add(out, head);
    msgpack_write_text(out, "body");
}

static void write_message(struct buffer *out, struct bytes route, struct bytes body)
{
    write_frame_start(out, route);
    buffer_add(out, body);
}

static void take_frame(struct wire *wire, struct bytes head, struct bytes body)
{
    if (bytes_equal(head, PROBE_HEAD)) {
        wire->peer_is_brine = true;
        if (stream_queued(wire->stream) < WIRE_LONGEST_ROUTE)
            write_message(wire_output(wire), ANSWER_HEAD, NOTHING);
    } else if (bytes_equal(head, ANSWER_HEAD)) {
        wire_take_probe_answer(wire);
    } else if (bytes_equal(head, NOTE_HEAD)) {
        wire_take_note(wire, body);
    } else if (wire->events->message) {
        /* A publication is packed twice, except by Salt 3006. */
        if (wire->role == WIRE_SUBSCRIBER)
            msgpack_content(body, &body);
        wire->events->message(wire->owner, head, body);
    }
}

static size_t read_some(struct wire *wire, struct bytes input)
{
    enum scan_result scanned = msgpack_scan(&wire->scan, input, wire_message_limit(wire));

    wire->announced = wire->scan.offset;
    if (scanned == SCAN_PARTIAL)
        return 0;

    struct bytes frame = bytes_slice(input, 0, wire->scan.offset);
    struct bytes head;
    struct bytes body;

    wire->scan = (struct msgpack_scan){0};
    if (scanned == SCAN_WHOLE && msgpack_field(frame, "head", &head) && head.len <= WIRE_LONGEST_ROUTE &&
        msgpack_field(frame, "body", &body))
        take_frame(wire, head, body);
    else
        wire_refuse(wire, "a frame is malformed or past max_message_size; do both ends use one transport?");
    return frame.len;
}

static void write_route(struct buffer *out, uint64_t number)
{
    char mid[24];

    snprintf(mid, sizeof mid, "%" PRIu64, number);
    msgpack_write_map_header(out, 1);
    msgpack_write_text(out, "mid");
    msgpack_write_text(out, mid);
}

static void write_publication(struct buffer *out, const struct config *config UNUSED, struct bytes payload)
{
    write_frame_start(out, NO_HEAD);
    msgpack_write_bin(out, payload);
}

static void write_note(struct buffer *out, struct bytes packed)
{
    write_message(out, NOTE_HEAD, packed);
}

static bool subscribe(struct wire *wire, struct bytes hello)
{
    write_message(wire_output(wire), NO_HEAD, hello);
    return false;
}

/* Each end of Salt passes over just one form without a word in its log, and answers none but the request. */
static void keep_salt_alive(struct wire *wire)
{
    struct arena *arena = arena_new();
    struct value *message = value_map(arena);
    struct value *load = value_map(arena);
    struct buffer route = {0};

    map_set_text(message, "enc", "clear");
    map_set(message, "load", load);
    if (wire->role != WIRE_PUBLISHER)
        map_set_int(message, "version", 3);
    if (wire->role == WIRE_REQUESTER) {
        map_set_text(load, "cmd", "ping");
        write_route(&route, PROBE_NUMBER);
    }
    if (wire->role == WIRE_PUBLISHER)
        write_publication(wire_output(wire), wire->config, msgpack_pack(arena, message));
    else
        write_message(wire_output(wire), route.len ? buffer_bytes(&route) : NO_HEAD,
                      msgpack_pack(arena, message));
    buffer_free(&route);
    arena_free(arena);
}

/* A busy Salt master answers late, so its silence proves nothing: TCP_USER_TIMEOUT decides there. */
static bool probe(struct wire *wire)
{
    if (wire->peer_is_brine)
        write_message(wire_output(wire), PROBE_HEAD, NOTHING);
    else if (wire->role != WIRE_ROUTER)
        keep_salt_alive(wire);
    return wire->peer_is_brine;
}

const struct framing framing_tcp = {
    1, start, read_some, write_route, write_message, write_publication, write_note, subscribe, probe,
};
