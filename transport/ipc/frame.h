/* Length-prefixed frames. */
#pragma once

#include "common/format/msgpack.h"

enum {
    FRAME_HEADER = 4,
    /* The largest message from the network, and what a worker wraps around it. */
    FRAME_LIMIT = MSGPACK_MAX_MESSAGE + (1 << 20),
};

/* Append the content between these two. */
size_t frame_begin(struct buffer *out);
void frame_end(struct buffer *out, size_t begun);

/* A whole frame takes FRAME_HEADER + content->len bytes of `input`. */
enum scan_result frame_read(struct bytes input, struct bytes *content);

/* An IPC call. Without a `call` number, no reply comes. */
void frame_write_call(struct buffer *out, const char *op, const struct value *body, int64_t call);
