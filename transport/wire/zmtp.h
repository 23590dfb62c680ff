/* ZMTP 3.1 with the NULL mechanism: ZeroMQ's framing, without its sockets. */
#pragma once

#include "common/format/msgpack.h"

enum {
    ZMTP_FIRST_BYTE = 0xff,
    ZMTP_GREETING_SIZE = 64,

    ZMTP_MORE = 1,
    ZMTP_LONG = 2,
    ZMTP_COMMAND = 4,
};

struct zmtp_frame {
    unsigned flags;
    struct bytes name; /* of a command */
    struct bytes body; /* for a command, what follows its name */
    size_t size;       /* on the wire */
};

void zmtp_write_greeting(struct buffer *out);
/* `knows_commands` is false for a ZMTP 3.0 peer, which has neither PING nor SUBSCRIBE. */
enum scan_result zmtp_read_greeting(struct bytes input, bool *knows_commands);

void zmtp_write_frame(struct buffer *out, unsigned flags, struct bytes body);
void zmtp_write_command(struct buffer *out, const char *name, struct bytes body);
void zmtp_write_ready(struct buffer *out, const char *socket_type);
/* A frame that announces more than `limit` bytes is invalid on its header alone, which also sets its size. */
enum scan_result zmtp_read_frame(struct bytes input, size_t limit, struct zmtp_frame *frame);
