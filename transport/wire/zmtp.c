#include "transport/wire/zmtp.h"

/* Eight bytes of padding lie between the signature's two. */
static const char greeting[ZMTP_GREETING_SIZE] = "\xff\0\0\0\0\0\0\0\0\x7f\x03\x01NULL";

enum {
    SIGNATURE_END_AT = 9,
    MAJOR_AT = 10,
    MINOR_AT = 11,
    MECHANISM_AT = 12,
    MECHANISM_SIZE = 20,
};

void zmtp_write_greeting(struct buffer *out)
{
    buffer_add(out, (struct bytes){greeting, sizeof greeting});
}

enum scan_result zmtp_read_greeting(struct bytes input, bool *knows_commands)
{
    const unsigned char *theirs = (const unsigned char *)input.data;

    if (theirs[0] != ZMTP_FIRST_BYTE || (input.len > SIGNATURE_END_AT && !(theirs[SIGNATURE_END_AT] & 1)) ||
        (input.len > MAJOR_AT && theirs[MAJOR_AT] < 3))
        return SCAN_INVALID;
    if (input.len < ZMTP_GREETING_SIZE)
        return SCAN_PARTIAL;
    *knows_commands = theirs[MAJOR_AT] > 3 || theirs[MINOR_AT] > 0;
    return memcmp(theirs + MECHANISM_AT, greeting + MECHANISM_AT, MECHANISM_SIZE) == 0 ? SCAN_WHOLE
                                                                                       : SCAN_INVALID;
}

static void write_header(struct buffer *out, unsigned flags, size_t len)
{
    bool is_long = len > UINT8_MAX;

    buffer_add_char(out, (char)(flags | (is_long ? ZMTP_LONG : 0)));
    buffer_add_big_endian(out, len, is_long ? 8 : 1);
}

void zmtp_write_frame(struct buffer *out, unsigned flags, struct bytes body)
{
    write_header(out, flags, body.len);
    buffer_add(out, body);
}

static void write_name(struct buffer *out, const char *name)
{
    buffer_add_char(out, (char)strlen(name));
    buffer_add_text(out, name);
}

void zmtp_write_command(struct buffer *out, const char *name, struct bytes body)
{
    write_header(out, ZMTP_COMMAND, 1 + strlen(name) + body.len);
    write_name(out, name);
    buffer_add(out, body);
}

void zmtp_write_ready(struct buffer *out, const char *socket_type)
{
    struct buffer property = {0};

    write_name(&property, "Socket-Type");
    buffer_add_big_endian(&property, strlen(socket_type), 4);
    buffer_add_text(&property, socket_type);
    zmtp_write_command(out, "READY", buffer_bytes(&property));
    buffer_free(&property);
}

enum scan_result zmtp_read_frame(struct bytes input, size_t limit, struct zmtp_frame *frame)
{
    unsigned flags = (unsigned char)input.data[0];
    size_t header = flags & ZMTP_LONG ? 9 : 2;

    if (flags > (ZMTP_MORE | ZMTP_LONG | ZMTP_COMMAND))
        return SCAN_INVALID;
    if (input.len < header)
        return SCAN_PARTIAL;

    uint64_t len = bytes_big_endian(input.data + 1, header - 1);

    if (len > limit)
        return SCAN_INVALID;
    *frame = (struct zmtp_frame){.flags = flags, .size = header + len};
    if (input.len < frame->size)
        return SCAN_PARTIAL;
    frame->body = bytes_slice(input, header, frame->size);
    if (!(flags & ZMTP_COMMAND))
        return SCAN_WHOLE;
    if (len == 0 || (unsigned char)frame->body.data[0] >= len)
        return SCAN_INVALID;
    frame->name = bytes_slice(frame->body, 1, 1 + (unsigned char)frame->body.data[0]);
    frame->body = bytes_from(frame->body, 1 + frame->name.len);
    return SCAN_WHOLE;
}
