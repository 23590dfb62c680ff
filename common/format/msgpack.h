/* MessagePack as Salt uses it: str and bin are read alike, and valid UTF-8 becomes text. */
#pragma once

#include "common/base/error.h"
#include "common/value/value.h"

enum {
    /*
     * Salt's own limits. What is sealed is one string, so the second bounds a request, reply or publication.
     */
    MSGPACK_MAX_MESSAGE = 100 << 20,
    MSGPACK_MAX_STRING = 50 << 20,
    MSGPACK_MAX_ITEMS = 1000000,
};

/* Writes what Python's msgpack does with bin types on, byte for byte, so that signatures agree. */
void msgpack_write(struct buffer *out, const struct value *value);
struct bytes msgpack_pack(struct arena *arena, const struct value *value);
size_t msgpack_size(const struct value *value);
/* The same bytes in pieces, among which a long string is not copied. */
void msgpack_stream(const struct value *value, void (*take)(void *context, struct bytes piece),
                    void *context);
/* Whether it has no list or map of more than MSGPACK_MAX_ITEMS. */
bool msgpack_items_fit(const struct value *value);

/* Pieces, for framing that need not build a value first. */
void msgpack_write_map_header(struct buffer *out, size_t count);
void msgpack_write_text(struct buffer *out, const char *text);
void msgpack_write_bin(struct buffer *out, struct bytes content);

/* `packed` must be exactly one value. */
struct value *msgpack_unpack(struct arena *arena, struct bytes packed, struct error *err);

/* Whether `packed` is exactly one value. */
bool msgpack_is_whole(struct bytes packed);
/* Finds a key in a packed map without unpacking it. `field` is its value, still packed. */
bool msgpack_field(struct bytes packed_map, const char *key, struct bytes *field);
/* The content of a packed str or bin, in place. */
bool msgpack_content(struct bytes packed, struct bytes *content);

/* Progress through a value that arrives in parts. Start it as `= {0}`. */
struct msgpack_scan {
    size_t offset;
    size_t values_left;
};

enum scan_result {
    SCAN_WHOLE, /* the value is the first `offset` bytes */
    SCAN_PARTIAL,
    SCAN_INVALID, /* not msgpack, or announced as longer than `limit` */
};

/* Call it again as `input` grows; no byte is looked at twice. */
enum scan_result msgpack_scan(struct msgpack_scan *scan, struct bytes input, size_t limit);
