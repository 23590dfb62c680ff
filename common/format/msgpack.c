#include "common/format/msgpack.h"
#include "common/base/bounds.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

/* Only here, and after stdbool.h: it would otherwise define bool as unsigned. */
#include <mpack.h>

enum {
    STREAM_PIECE = 64 * 1024,
    MARK_FLOAT64 = 0xcb,
    MARK_INT8 = 0xd0,
    SMALLEST_FIXINT = -32,
    EXT_DATETIME = 78,
    EXT_CONSTANT = 79,
};

static void write_token(struct buffer *out, mpack_token_t token)
{
    mpack_tokbuf_t state = MPACK_TOKBUF_INITIAL_VALUE;
    size_t room = MPACK_MAX_TOKEN_LEN;
    char *at = buffer_reserve(out, room);

    mpack_write(&state, &at, &room, &token);
    out->len += MPACK_MAX_TOKEN_LEN - room;
}

/* mpack's writer corrupts negative integers. */
static void write_negative(struct buffer *out, int64_t integer)
{
    int width = (integer < INT8_MIN) + (integer < INT16_MIN) + (integer < INT32_MIN);

    if (integer < SMALLEST_FIXINT)
        buffer_add_char(out, (char)(MARK_INT8 + width));
    buffer_add_big_endian(out, (uint64_t)integer, (size_t)1 << width);
}

/* mpack would write a float32 where it can, and Python never does. */
static void write_float(struct buffer *out, double real)
{
    uint64_t bits;

    memcpy(&bits, &real, sizeof bits);
    buffer_add_char(out, (char)MARK_FLOAT64);
    buffer_add_big_endian(out, bits, sizeof bits);
}

static void write_str(struct buffer *out, struct bytes text)
{
    write_token(out, mpack_pack_str((mpack_uint32_t)text.len));
    buffer_add(out, text);
}

/* Beyond 64 bits, Salt sends the digits as text. */
static void write_big(struct buffer *out, struct bytes digits)
{
    errno = 0;
    uint64_t integer = strtoull(digits.data, NULL, 10);

    if (digits.data[0] == '-' || errno == ERANGE)
        write_str(out, digits);
    else
        write_token(out, mpack_pack_uint(integer));
}

void msgpack_write_map_header(struct buffer *out, size_t count)
{
    write_token(out, mpack_pack_map((mpack_uint32_t)count));
}

void msgpack_write_text(struct buffer *out, const char *text)
{
    write_str(out, bytes_of(text));
}

void msgpack_write_bin(struct buffer *out, struct bytes content)
{
    write_token(out, mpack_pack_bin((mpack_uint32_t)content.len));
    buffer_add(out, content);
}

struct msgpack_sink {
    void (*take)(void *context, struct bytes piece);
    void *context;
};

static void pass_on(struct buffer *out, const struct msgpack_sink *sink, const struct value *string)
{
    mpack_uint32_t len = (mpack_uint32_t)string->text.len;

    write_token(out, string->type == VALUE_TEXT ? mpack_pack_str(len) : mpack_pack_bin(len));
    sink->take(sink->context, buffer_bytes(out));
    sink->take(sink->context, string->text);
    out->len = 0;
}

/* With a `sink`, `out` holds only what that has not had yet. */
static void write_at(struct buffer *out, const struct msgpack_sink *sink, const struct value *value,
                     int depth)
{
    if (sink && value_is_string(value) && out->len + value->text.len > STREAM_PIECE) {
        pass_on(out, sink, value);
        return;
    }

    /*
     * What the reader would refuse for its depth is written as nil, so that all that is written can be read.
     */
    bool too_deep = depth >= VALUE_MAX_DEPTH && (value_is(value, VALUE_LIST) || value_is(value, VALUE_MAP));

    switch (value && !too_deep ? value->type : VALUE_NULL) {
    case VALUE_BOOL:
        write_token(out, mpack_pack_boolean(value->boolean));
        break;
    case VALUE_INT:
        if (value->integer < 0)
            write_negative(out, value->integer);
        else
            write_token(out, mpack_pack_uint((uint64_t)value->integer));
        break;
    case VALUE_BIG_INT:
        write_big(out, value->text);
        break;
    case VALUE_FLOAT:
        write_float(out, value->real);
        break;
    case VALUE_TEXT:
        write_str(out, value->text);
        break;
    case VALUE_BYTES:
        msgpack_write_bin(out, value->text);
        break;
    case VALUE_LIST:
        write_token(out, mpack_pack_array(value->count));
        for (size_t i = 0; i < value->count; i++)
            write_at(out, sink, value->items[i], depth + 1);
        break;
    case VALUE_MAP:
        msgpack_write_map_header(out, value->count);
        for (size_t i = 0; i < value->count; i++) {
            write_at(out, sink, value->entries[i].key, depth + 1);
            write_at(out, sink, value->entries[i].value, depth + 1);
        }
        break;
    default:
        write_token(out, mpack_pack_nil());
    }
}

void msgpack_write(struct buffer *out, const struct value *value)
{
    write_at(out, NULL, value, 0);
}

void msgpack_stream(const struct value *value, void (*take)(void *context, struct bytes piece), void *context)
{
    struct buffer rest = {0};

    write_at(&rest, &(struct msgpack_sink){take, context}, value, 0);
    take(context, buffer_bytes(&rest));
    buffer_free(&rest);
}

static void add_length(void *size, struct bytes piece)
{
    *(size_t *)size += piece.len;
}

size_t msgpack_size(const struct value *value)
{
    size_t size = 0;

    msgpack_stream(value, add_length, &size);
    return size;
}

static bool items_fit_at(const struct value *value, int depth)
{
    bool is_map = value_is(value, VALUE_MAP);

    if (depth >= VALUE_MAX_DEPTH || (!is_map && !value_is(value, VALUE_LIST)))
        return true;
    for (size_t i = 0; i < value->count; i++) {
        if (!items_fit_at(is_map ? value->entries[i].value : value->items[i], depth + 1))
            return false;
    }
    return value->count <= MSGPACK_MAX_ITEMS;
}

bool msgpack_items_fit(const struct value *value)
{
    return items_fit_at(value, 0);
}

struct bytes msgpack_pack(struct arena *arena, const struct value *value)
{
    struct buffer out = {0};

    msgpack_write(&out, value);
    return buffer_finish(&out, arena);
}

/* Takes one token off `input`, but not the content that follows a str, bin or ext. */
static int read_token(struct bytes *input, mpack_token_t *token)
{
    mpack_tokbuf_t state = MPACK_TOKBUF_INITIAL_VALUE;

    return input->len ? mpack_read(&state, &input->data, &input->len, token) : MPACK_EOF;
}

static size_t content_length(const mpack_token_t *token)
{
    return token->type >= MPACK_TOKEN_BIN ? token->length : 0;
}

static uint64_t values_inside(const mpack_token_t *token)
{
    if (token->type == MPACK_TOKEN_MAP)
        return (uint64_t)token->length * 2;
    return token->type == MPACK_TOKEN_ARRAY ? token->length : 0;
}

enum scan_result msgpack_scan(struct msgpack_scan *scan, struct bytes input, size_t limit)
{
    if (scan->offset == 0)
        scan->values_left = 1;
    while (scan->values_left) {
        struct bytes rest = bytes_from(input, scan->offset);
        mpack_token_t token;
        int status = read_token(&rest, &token);

        if (status != MPACK_OK)
            return status == MPACK_EOF ? SCAN_PARTIAL : SCAN_INVALID;

        uint64_t end = (uint64_t)(input.len - rest.len) + content_length(&token);
        uint64_t left = scan->values_left - 1 + values_inside(&token);

        if (end + left > limit) /* each value takes a byte at least */
            return SCAN_INVALID;
        scan->offset = (size_t)end;
        scan->values_left = (size_t)left;
    }
    return scan->offset <= input.len ? SCAN_WHOLE : SCAN_PARTIAL;
}

static bool take_value(struct bytes *input, struct bytes *packed)
{
    struct msgpack_scan scan = {0};

    if (msgpack_scan(&scan, *input, input->len) != SCAN_WHOLE)
        return false;
    *packed = bytes_slice(*input, 0, scan.offset);
    *input = bytes_from(*input, scan.offset);
    return true;
}

bool msgpack_is_whole(struct bytes packed)
{
    struct bytes first;

    return take_value(&packed, &first) && packed.len == 0;
}

bool msgpack_content(struct bytes packed, struct bytes *content)
{
    mpack_token_t token;

    if (read_token(&packed, &token) != MPACK_OK ||
        (token.type != MPACK_TOKEN_STR && token.type != MPACK_TOKEN_BIN) || token.length > packed.len)
        return false;
    *content = bytes_slice(packed, 0, token.length);
    return true;
}

bool msgpack_field(struct bytes packed_map, const char *key, struct bytes *field)
{
    mpack_token_t token;

    if (read_token(&packed_map, &token) != MPACK_OK || token.type != MPACK_TOKEN_MAP)
        return false;
    for (size_t i = 0; i < token.length; i++) {
        struct bytes name;

        if (!take_value(&packed_map, &name) || !take_value(&packed_map, field))
            return false;
        if (msgpack_content(name, &name) && bytes_is(name, key))
            return true;
    }
    return false;
}

struct msgpack_reader {
    struct arena *arena;
    struct bytes rest;
    struct error *err;
};

static struct value *read_at(struct msgpack_reader *reader, int depth);

static struct value *refuse(struct msgpack_reader *reader, const char *cause)
{
    error_set(reader->err, "bad msgpack: %s", cause);
    return NULL;
}

static struct value *read_container(struct msgpack_reader *reader, const mpack_token_t *token, int depth)
{
    if ((size_t)depth >= limits_in_force.nesting)
        return refuse(reader, "nested more deeply than max_nesting allows");
    if (token->length > MSGPACK_MAX_ITEMS)
        return refuse(reader, "a list or map of more than a million items");

    bool is_map = token->type == MPACK_TOKEN_MAP;
    struct value *container = is_map ? value_map(reader->arena) : value_list(reader->arena);

    for (size_t i = 0; i < token->length; i++) {
        struct value *first = read_at(reader, depth + 1);
        struct value *last = first && is_map ? read_at(reader, depth + 1) : first;

        if (!last)
            return NULL;
        if (!is_map) {
            list_append(container, first);
            continue;
        }
        if (first->type == VALUE_MAP)
            return refuse(reader, "a map as a key");
        first->tuple = first->type == VALUE_LIST;
        map_put(container, first, last);
    }
    return container;
}

/* A date-time, 20260131T23:59:59.000000, becomes ISO 8601 text, and a named constant its value. */
static struct value *read_ext(struct msgpack_reader *reader, int type, struct bytes content, int depth)
{
    if (type == EXT_DATETIME && content.len > 8)
        return value_printf(reader->arena, "%.4s-%.2s-%.*s", content.data, content.data + 4,
                            BYTES_ARGS(bytes_from(content, 6)));
    if (type != EXT_CONSTANT)
        return value_string(reader->arena, content);
    if ((size_t)depth >= limits_in_force.nesting)
        return refuse(reader, "nested more deeply than max_nesting allows");

    struct value *pair = read_at(&(struct msgpack_reader){reader->arena, content, reader->err}, depth + 1);

    return value_is(pair, VALUE_LIST) && pair->count == 2 ? pair->items[1] : pair;
}

static struct value *read_unsigned(struct arena *arena, uint64_t integer)
{
    if (integer <= INT64_MAX)
        return value_int(arena, (int64_t)integer);
    return value_from_digits(arena, bytes_of(arena_printf(arena, "%" PRIu64, integer)));
}

static struct value *read_at(struct msgpack_reader *reader, int depth)
{
    mpack_token_t token;
    int status = read_token(&reader->rest, &token);

    if (status == MPACK_ERROR)
        return refuse(reader, "a byte that starts no value");
    if (status != MPACK_OK || content_length(&token) > reader->rest.len)
        return refuse(reader, "it ends in the middle of a value");

    struct bytes content = bytes_slice(reader->rest, 0, content_length(&token));

    reader->rest = bytes_from(reader->rest, content.len);
    switch (token.type) {
    case MPACK_TOKEN_BOOLEAN:
        return value_bool(mpack_unpack_boolean(token));
    case MPACK_TOKEN_UINT:
        return read_unsigned(reader->arena, mpack_unpack_uint(token));
    case MPACK_TOKEN_SINT:
        return value_int(reader->arena, mpack_unpack_sint(token));
    case MPACK_TOKEN_FLOAT:
        return value_float(reader->arena, mpack_unpack_float_fast(token));
    case MPACK_TOKEN_STR:
    case MPACK_TOKEN_BIN:
        return value_string(reader->arena, content);
    case MPACK_TOKEN_EXT:
        return read_ext(reader, token.data.ext_type, content, depth);
    case MPACK_TOKEN_ARRAY:
    case MPACK_TOKEN_MAP:
        return read_container(reader, &token, depth);
    default:
        return value_null();
    }
}

struct value *msgpack_unpack(struct arena *arena, struct bytes packed, struct error *err)
{
    struct msgpack_reader reader = {arena, packed, err};
    struct value *value = read_at(&reader, 0);

    return value && reader.rest.len ? refuse(&reader, "bytes follow the value") : value;
}
