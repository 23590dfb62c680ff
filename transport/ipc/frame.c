#include "transport/ipc/frame.h"

#include <arpa/inet.h>

size_t frame_begin(struct buffer *out)
{
    buffer_repeat(out, 0, FRAME_HEADER);
    return out->len;
}

void frame_end(struct buffer *out, size_t begun)
{
    uint32_t len = htonl((uint32_t)(out->len - begun));

    memcpy(out->data + begun - FRAME_HEADER, &len, FRAME_HEADER);
}

enum scan_result frame_read(struct bytes input, struct bytes *content)
{
    if (input.len < FRAME_HEADER)
        return SCAN_PARTIAL;

    size_t len = bytes_big_endian(input.data, FRAME_HEADER);

    if (len > FRAME_LIMIT)
        return SCAN_INVALID;
    *content = bytes_slice(input, FRAME_HEADER, FRAME_HEADER + len);
    return content->len == len ? SCAN_WHOLE : SCAN_PARTIAL;
}

void frame_write_call(struct buffer *out, const char *op, const struct value *body, int64_t call)
{
    size_t begun = frame_begin(out);

    msgpack_write_map_header(out, call ? 3 : 2);
    msgpack_write_text(out, "op");
    msgpack_write_text(out, op);
    msgpack_write_text(out, "body");
    msgpack_write(out, body);
    if (call) {
        msgpack_write_text(out, "call");
        msgpack_write(out, &(struct value){.type = VALUE_INT, .integer = call});
    }
    frame_end(out, begun);
}
