/* The interface between wire.c and its two framings, zeromq.c and tcp.c. */
#pragma once

#include "common/format/msgpack.h"
#include "transport/io/timer.h"
#include "transport/wire/wire.h"

struct wire {
    const struct config *config;
    const struct wire_events *events;
    void *owner;
    struct stream *stream;
    enum wire_role role;
    const struct framing *framing; /* NULL until the peer has spoken */
    char address[ADDRESS_TEXT_SIZE];

    bool greeted;
    bool ready; /* the handshake is over */
    bool knows_commands;
    bool peer_is_brine;
    bool was_refused;
    struct buffer early;      /* output that waits for the handshake */
    struct buffer route;      /* zeromq: the frames so far of a message that has more */
    struct msgpack_scan scan; /* tcp */
    size_t announced;         /* the least size of the message that is arriving */

    struct timer heartbeat;
    struct timer connecting;
    uint64_t signs_at_last_beat;
    int silent_beats;
    double last_heard;
};

struct framing {
    int index;
    void (*start)(struct wire *wire);
    /* As a stream's data callback. Calling the owner is the last thing that it does with the wire. */
    size_t (*read)(struct wire *wire, struct bytes input);
    void (*write_route)(struct buffer *out, uint64_t number);
    void (*write_message)(struct buffer *out, struct bytes route, struct bytes body);
    void (*write_publication)(struct buffer *out, const struct config *config, struct bytes payload);
    void (*write_note)(struct buffer *out, struct bytes packed);
    bool (*subscribe)(struct wire *wire, struct bytes hello);
    /* Sends what keeps this connection alive, if the peer tolerates anything. True if an answer is due. */
    bool (*probe)(struct wire *wire);
};

extern const struct framing framing_zeromq;
extern const struct framing framing_tcp;

enum {
    /* A reply must echo its request's route, which is short in honest use. */
    WIRE_LONGEST_ROUTE = 1024,
};

struct buffer *wire_output(struct wire *wire);
size_t wire_message_limit(const struct wire *wire);
void wire_handshake_done(struct wire *wire);
void wire_take_note(struct wire *wire, struct bytes packed);
void wire_take_probe_answer(struct wire *wire);
