/* Bytes that grow at the end. Start one as `= {0}`, and end it with buffer_free or buffer_finish. */
#pragma once

#include "common/base/arena.h"

struct buffer {
    char *data;
    size_t len;
    size_t capacity;
};

void buffer_free(struct buffer *buffer);
/* Frees the buffer, and returns its content, with a NUL after it, from `arena`. */
struct bytes buffer_finish(struct buffer *buffer, struct arena *arena);

/* Room for `size` more bytes. The caller writes there, then adds to `len`. */
NEVER_NULL char *buffer_reserve(struct buffer *buffer, size_t size);

void buffer_add(struct buffer *buffer, struct bytes more);
void buffer_add_text(struct buffer *buffer, const char *text);
void buffer_add_char(struct buffer *buffer, char character);
void buffer_repeat(struct buffer *buffer, char character, size_t count);
void buffer_add_big_endian(struct buffer *buffer, uint64_t number, size_t size);
void buffer_add_hex(struct buffer *buffer, struct bytes raw);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
void buffer_drop_front(struct buffer *buffer, size_t count);

/* Valid until the buffer next changes. */
static inline struct bytes buffer_bytes(const struct buffer *buffer)
{
    return (struct bytes){buffer->data ? buffer->data : "", buffer->len};
}
