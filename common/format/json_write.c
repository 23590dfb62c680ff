/* Writing JSON, byte for byte as Python's json.dumps. */
#include <inttypes.h>
#include <math.h>

#include "common/base/utf8.h"
#include "common/format/json.h"
#include "common/format/spelling.h"
#include "common/value/print.h"

struct json_writer {
    struct buffer *out;
    struct json_style style;
    struct arena *scratch;
    struct error *err;
};

static void write_escape(struct buffer *out, uint32_t point)
{
    static const char special[] = "\"\\\b\f\n\r\t";
    static const char letters[] = "\"\\bfnrt";
    const char *found = point < 0x80 ? memchr(special, (int)point, sizeof special - 1) : NULL;

    if (found) {
        buffer_add_char(out, '\\');
        buffer_add_char(out, letters[found - special]);
    } else if (point > 0xffff) {
        write_escape(out, 0xd800 + ((point - 0x10000) >> 10));
        write_escape(out, 0xdc00 + (point & 0x3ff));
    } else {
        buffer_printf(out, "\\u%04" PRIx32, point);
    }
}

static void write_string(struct json_writer *writer, struct bytes text)
{
    size_t plain_from = 0;

    buffer_add_char(writer->out, '"');
    for (size_t at = 0; at < text.len; at++) {
        uint32_t point = (unsigned char)text.data[at];

        if (point >= ' ' && point != '"' && point != '\\' && (point <= '~' || !writer->style.ensure_ascii))
            continue;

        size_t len = utf8_decode(bytes_from(text, at), &point);

        buffer_add(writer->out, bytes_slice(text, plain_from, at));
        write_escape(writer->out, point);
        at += len ? len - 1 : 0;
        plain_from = at + 1;
    }
    buffer_add(writer->out, bytes_from(text, plain_from));
    buffer_add_char(writer->out, '"');
}

static void write_scalar(struct json_writer *writer, const struct value *value)
{
    const struct spelling *spelling =
        writer->style.spellings ? spelling_of(writer->style.spellings, value) : NULL;

    if (spelling)
        buffer_add(writer->out, spelling->text);
    else if (value_is_none(value) || value->type == VALUE_OBJECT)
        buffer_add_text(writer->out, "null");
    else if (value->type == VALUE_BOOL)
        buffer_add_text(writer->out, value->boolean ? "true" : "false");
    else if (value->type == VALUE_FLOAT && !isfinite(value->real))
        buffer_add_text(writer->out, isnan(value->real) ? "NaN" : value->real < 0 ? "-Infinity" : "Infinity");
    else if (value->type == VALUE_TEXT)
        write_string(writer, value->text);
    else if (value->type >= VALUE_BYTES)
        write_string(writer, bytes_of(value_repr(writer->scratch, value)));
    else
        print_repr(writer->out, value);
}

static void write_key(struct json_writer *writer, const struct value *key)
{
    const char *quote = key->type < VALUE_TEXT ? "\"" : "";

    buffer_add_text(writer->out, quote);
    write_scalar(writer, key);
    buffer_add_text(writer->out, quote);
    buffer_add_text(writer->out, writer->style.key_separator);
}

static void start_line(struct json_writer *writer, size_t depth)
{
    if (!writer->style.multiline)
        return;
    buffer_add_char(writer->out, '\n');
    buffer_repeat(writer->out, ' ', depth * writer->style.indent);
    for (size_t i = 0; writer->style.indent_text && i < depth; i++)
        buffer_add_text(writer->out, writer->style.indent_text);
}

static bool write_value(struct json_writer *writer, const struct value *value, size_t depth)
{
    bool is_map = value_is(value, VALUE_MAP);

    if (!is_map && !value_is(value, VALUE_LIST)) {
        write_scalar(writer, value);
        return true;
    }
    if (!print_within_limits(writer->out, depth, writer->err))
        return false;
    if (is_map && writer->style.sort_keys)
        value = map_sorted(writer->scratch, value);
    buffer_add_char(writer->out, is_map ? '{' : '[');
    for (size_t i = 0; i < value->count; i++) {
        buffer_add_text(writer->out, i ? writer->style.item_separator : "");
        start_line(writer, depth + 1);
        if (is_map)
            write_key(writer, value->entries[i].key);
        if (!write_value(writer, is_map ? value->entries[i].value : value->items[i], depth + 1))
            return false;
    }
    if (value->count)
        start_line(writer, depth);
    buffer_add_char(writer->out, is_map ? '}' : ']');
    return true;
}

bool json_write(struct buffer *out, const struct value *value, const struct json_style *style,
                struct error *err)
{
    if (style->multiline && style->indent > PRINT_MAX_INDENT)
        return error_set(err, "an indent may be at most %d", PRINT_MAX_INDENT);

    struct json_writer writer = {out, *style, arena_new(), err};

    if (!style->item_separator)
        writer.style.item_separator = style->multiline ? "," : ", ";
    if (!style->key_separator)
        writer.style.key_separator = ": ";

    bool ok = write_value(&writer, value, 0);

    arena_free(writer.scratch);
    return ok;
}
