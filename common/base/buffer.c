#include "common/base/buffer.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    SMALLEST_CAPACITY = 256,
    LARGEST_COPIED = 64 * 1024,
};

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}

static struct bytes hand_over(struct buffer *buffer, struct arena *arena)
{
    size_t len = buffer->len;
    char *data = xreallocarray(buffer->data, len + 1, 1);

    data[len] = '\0';
    arena_adopt(arena, data, len + 1);
    *buffer = (struct buffer){0};
    return (struct bytes){data, len};
}

struct bytes buffer_finish(struct buffer *buffer, struct arena *arena)
{
    if (buffer->len > LARGEST_COPIED)
        return hand_over(buffer, arena);

    struct bytes kept = {arena_copy(arena, buffer_bytes(buffer)), buffer->len};

    buffer_free(buffer);
    return kept;
}

static void grow(struct buffer *buffer, size_t size)
{
    size_t doubled = buffer->capacity ? buffer->capacity * 2 : SMALLEST_CAPACITY;

    if (size > SIZE_MAX / 4)
        out_of_memory();
    buffer->capacity = buffer->len + size > doubled ? buffer->len + size : doubled;
    buffer->data = xreallocarray(buffer->data, buffer->capacity, 1);
}

char *buffer_reserve(struct buffer *buffer, size_t size)
{
    if (!buffer->data || size > buffer->capacity - buffer->len)
        grow(buffer, size);
    return buffer->data + buffer->len;
}

void buffer_add(struct buffer *buffer, struct bytes more)
{
    if (!more.len)
        return;
    memcpy(buffer_reserve(buffer, more.len), more.data, more.len);
    buffer->len += more.len;
}

void buffer_add_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, bytes_of(text));
}

void buffer_add_char(struct buffer *buffer, char character)
{
    *buffer_reserve(buffer, 1) = character;
    buffer->len++;
}

void buffer_repeat(struct buffer *buffer, char character, size_t count)
{
    memset(buffer_reserve(buffer, count), character, count);
    buffer->len += count;
}

void buffer_add_big_endian(struct buffer *buffer, uint64_t number, size_t size)
{
    while (size--)
        buffer_add_char(buffer, (char)(number >> (8 * size)));
}

void buffer_add_hex(struct buffer *buffer, struct bytes raw)
{
    static const char digits[] = "0123456789abcdef";

    for (size_t i = 0; i < raw.len; i++) {
        buffer_add_char(buffer, digits[(unsigned char)raw.data[i] >> 4]);
        buffer_add_char(buffer, digits[raw.data[i] & 0xf]);
    }
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);
    int len = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (len == -1)
        out_of_memory();
    buffer_add(buffer, (struct bytes){text, (size_t)len});
    free(text);
}

void buffer_drop_front(struct buffer *buffer, size_t count)
{
    if (!count)
        return;
    buffer->len -= count;
    memmove(buffer->data, buffer->data + count, buffer->len);
}
