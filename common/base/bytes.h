/* A view of bytes that someone else owns. It may hold NUL, and need not end in one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct bytes {
    const char *data;
    size_t len;
};

#define BYTES(literal) ((struct bytes){"" literal, sizeof(literal) - 1})
/* The two arguments of "%.*s". */
#define BYTES_ARGS(view) (int)(view).len, (view).data

static inline struct bytes bytes_of(const char *text)
{
    return (struct bytes){text, strlen(text)};
}

/* From `start` up to `end`, both cut to the length. */
static inline struct bytes bytes_slice(struct bytes whole, size_t start, size_t end)
{
    if (whole.len == 0 && !whole.data) /* C allows no arithmetic on NULL */
        return (struct bytes){"", 0};
    if (end > whole.len)
        end = whole.len;
    if (start > end)
        start = end;
    return (struct bytes){whole.data + start, end - start};
}

static inline struct bytes bytes_from(struct bytes whole, size_t start)
{
    return bytes_slice(whole, start, whole.len);
}

static inline bool bytes_equal(struct bytes left, struct bytes right)
{
    return left.len == right.len && (left.len == 0 || memcmp(left.data, right.data, left.len) == 0);
}

static inline bool bytes_is(struct bytes left, const char *text)
{
    return bytes_equal(left, bytes_of(text));
}

static inline bool bytes_starts_with(struct bytes whole, struct bytes prefix)
{
    return bytes_equal(bytes_slice(whole, 0, prefix.len), prefix);
}

int bytes_compare(struct bytes left, struct bytes right);
bool bytes_ends_with(struct bytes whole, struct bytes suffix);
bool bytes_has_nul(struct bytes whole);
/* Whether it has line ends, and each is CRLF. */
bool bytes_has_only_crlf(struct bytes text);
bool bytes_has_any(struct bytes whole, const char *characters);
/* The number of the line that `offset` is in, from 1. */
size_t bytes_line_at(struct bytes whole, size_t offset);

/* Splits at the first `separator`. Without one, returns false with all of `whole` in `before`. */
bool bytes_cut(struct bytes whole, struct bytes separator, struct bytes *before, struct bytes *after);

/* Without ASCII white space at the right, or at both ends. */
struct bytes bytes_trim_right(struct bytes whole);
struct bytes bytes_trim(struct bytes whole);
/* Without the byte order mark that some editors put first. */
struct bytes bytes_without_bom(struct bytes whole);

/* Reads `size` bytes, at most eight, as a big-endian number. */
uint64_t bytes_big_endian(const char *data, size_t size);

/* For hash tables. Keyed afresh in each program, so that a peer cannot choose keys that collide. */
uint64_t bytes_hash(struct bytes whole);
