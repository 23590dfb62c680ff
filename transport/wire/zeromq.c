/* The zeromq transport. A route is the frames before a message's last, as they came. */
#include <sha1.h>

#include "transport/wire/framing.h"
#include "transport/wire/zmtp.h"

/* libzmq passes over a command that it does not know. */
#define NOTE_COMMAND "BRINE"
/* The topic that every minion with zmq_filtering takes. */
#define EVERYONE BYTES("broadcast")

enum {
    PING_TTL_SIZE = 2,
    LONGEST_PING_CONTEXT = 16,
};

static const char *const socket_types[] = {
    [WIRE_ROUTER] = "ROUTER",
    [WIRE_PUBLISHER] = "PUB",
    [WIRE_REQUESTER] = "REQ",
    [WIRE_SUBSCRIBER] = "SUB",
};

static void start(struct wire *wire)
{
    zmtp_write_greeting(stream_output(wire->stream));
}

static size_t read_greeting(struct wire *wire, struct bytes input)
{
    enum scan_result scanned = zmtp_read_greeting(input, &wire->knows_commands);

    if (scanned == SCAN_INVALID)
        stream_abort(wire->stream,
                     "it does not speak ZMTP 3 without encryption; do both ends use one transport?");
    if (scanned != SCAN_WHOLE)
        return 0;
    wire->greeted = true;
    zmtp_write_ready(stream_output(wire->stream), socket_types[wire->role]);
    return ZMTP_GREETING_SIZE;
}

static void answer_ping(struct wire *wire, struct bytes ping)
{
    /* Whatever is queued will show life as well, and a peer that never reads cannot grow the queue. */
    if (stream_queued(wire->stream) < WIRE_LONGEST_ROUTE)
        zmtp_write_command(stream_output(wire->stream), "PONG",
                           bytes_slice(ping, PING_TTL_SIZE, PING_TTL_SIZE + LONGEST_PING_CONTEXT));
}

static void take_command(struct wire *wire, const struct zmtp_frame *frame)
{
    if (bytes_is(frame->name, "PING"))
        answer_ping(wire, frame->body);
    else if (bytes_is(frame->name, "PONG"))
        wire_take_probe_answer(wire);
    else if (bytes_is(frame->name, NOTE_COMMAND))
        wire_take_note(wire, frame->body);
}

static void take_part(struct wire *wire, const struct zmtp_frame *frame)
{
    if (wire->route.len + frame->size > WIRE_LONGEST_ROUTE)
        stream_abort(wire->stream, "a message has too many parts");
    else
        zmtp_write_frame(&wire->route, ZMTP_MORE, frame->body);
}

static void take_last_part(struct wire *wire, const struct zmtp_frame *frame)
{
    struct buffer route = wire->route;

    wire->route = (struct buffer){0};
    if (wire->events->message)
        wire->events->message(wire->owner, buffer_bytes(&route), frame->body);
    buffer_free(&route);
}

static size_t read_some(struct wire *wire, struct bytes input)
{
    if (!wire->greeted)
        return read_greeting(wire, input);

    struct zmtp_frame frame = {0};
    enum scan_result scanned = zmtp_read_frame(input, wire_message_limit(wire), &frame);

    wire->announced = frame.size;
    if (scanned == SCAN_INVALID)
        wire_refuse(wire, "a frame is malformed or past max_message_size");
    if (scanned != SCAN_WHOLE)
        return 0;

    if (!wire->ready && bytes_is(frame.name, "READY"))
        wire_handshake_done(wire);
    else if (!wire->ready)
        stream_abort(wire->stream, "the ZMTP handshake failed");
    else if (frame.flags & ZMTP_COMMAND)
        take_command(wire, &frame);
    else if (frame.flags & ZMTP_MORE)
        take_part(wire, &frame);
    else
        take_last_part(wire, &frame);
    return frame.size;
}

/* One request is in flight at a time, so there is nothing to number. */
static void write_route(struct buffer *out, uint64_t number UNUSED)
{
    zmtp_write_frame(out, ZMTP_MORE, BYTES(""));
}

static void write_message(struct buffer *out, struct bytes route, struct bytes body)
{
    buffer_add(out, route);
    zmtp_write_frame(out, 0, body);
}

static void write_publication(struct buffer *out, const struct config *config, struct bytes payload)
{
    if (config->zmq_filtering)
        zmtp_write_frame(out, ZMTP_MORE, EVERYONE);
    zmtp_write_frame(out, 0, payload);
}

static void write_note(struct buffer *out, struct bytes packed)
{
    zmtp_write_command(out, NOTE_COMMAND, packed);
}

static void write_ping(struct buffer *out)
{
    zmtp_write_command(out, "PING", BYTES("\0\0"));
}

static bool subscribe(struct wire *wire, struct bytes hello UNUSED)
{
    const struct config *config = wire->config;
    char own_topic[SHA1_DIGEST_STRING_LENGTH];

    zmtp_write_command(wire_output(wire), "SUBSCRIBE", config->zmq_filtering ? EVERYONE : BYTES(""));
    if (config->zmq_filtering) {
        SHA1Data((const uint8_t *)config->id, strlen(config->id), own_topic);
        zmtp_write_command(wire_output(wire), "SUBSCRIBE", bytes_of(own_topic));
    }
    write_ping(wire_output(wire));
    return true;
}

static bool probe(struct wire *wire)
{
    if (wire->knows_commands)
        write_ping(wire_output(wire));
    return wire->knows_commands;
}

const struct framing framing_zeromq = {
    0, start, read_some, write_route, write_message, write_publication, write_note, subscribe, probe,
};
