#include "common/format/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include "common/base/buffer.h"

enum {
    GZIP_WINDOW_BITS = MAX_WBITS + 16, /* the 16 selects gzip's header over zlib's */
    MEMORY_LEVEL = 8,
    EXPANSION_STEP = 64 * 1024,
};

struct bytes gzip_compress(struct arena *arena, struct bytes raw, int64_t level)
{
    z_stream stream = {.next_in = (const Bytef *)raw.data, .avail_in = raw.len};

    level = level < Z_BEST_SPEED ? Z_BEST_SPEED : level > Z_BEST_COMPRESSION ? Z_BEST_COMPRESSION : level;
    if (deflateInit2(&stream, level, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        out_of_memory();
    stream.avail_out = deflateBound(&stream, raw.len);

    char *packed = arena_alloc(arena, stream.avail_out);

    stream.next_out = (Bytef *)packed;
    deflate(&stream, Z_FINISH); /* with that much room it cannot fail */
    deflateEnd(&stream);
    return (struct bytes){packed, stream.total_out};
}

bool gzip_expand(struct arena *arena, struct bytes packed, size_t limit, struct bytes *raw, struct error *err)
{
    z_stream stream = {.next_in = (const Bytef *)packed.data, .avail_in = packed.len};
    struct buffer out = {0};
    int status = Z_OK;

    if (inflateInit2(&stream, GZIP_WINDOW_BITS) != Z_OK)
        out_of_memory();
    while (status == Z_OK && out.len <= limit) {
        stream.next_out = (Bytef *)buffer_reserve(&out, EXPANSION_STEP);
        stream.avail_out = EXPANSION_STEP;
        status = inflate(&stream, Z_NO_FLUSH);
        out.len = stream.total_out;
    }
    inflateEnd(&stream);
    *raw = buffer_finish(&out, arena);
    if (raw->len > limit)
        return error_set(err, "the compressed data expands to more than %zu bytes", limit);
    return (status == Z_STREAM_END && !stream.avail_in) || error_set(err, "the compressed data is damaged");
}
