#include "common/value/print.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/utf8.h"

enum {
    /* Python writes an exponent outside 1e-4 to 1e16. */
    SMALLEST_PLAIN_EXPONENT = -4,
    LARGEST_PLAIN_EXPONENT = 15,
};

/* Unicode's controls, format characters, separators other than the space, and private use. */
static const uint32_t unprintable[][2] = {
    {0, 0x1f},          {0x7f, 0xa0},       {0xad, 0xad},        {0x600, 0x605},   {0x61c, 0x61c},
    {0x6dd, 0x6dd},     {0x70f, 0x70f},     {0x890, 0x891},      {0x8e2, 0x8e2},   {0x1680, 0x1680},
    {0x180e, 0x180e},   {0x2000, 0x200f},   {0x2028, 0x202f},    {0x205f, 0x206f}, {0x3000, 0x3000},
    {0xd800, 0xf8ff},   {0xfdd0, 0xfdef},   {0xfeff, 0xfeff},    {0xfff0, 0xfffb}, {0xfffe, 0xffff},
    {0x1d173, 0x1d17a}, {0xe0000, 0xe00ff}, {0xe01f0, 0x10ffff},
};

bool print_within_limits(const struct buffer *out, size_t depth, struct error *err)
{
    if (depth >= VALUE_MAX_DEPTH)
        return error_set(err, "the data holds itself, or is nested more than %d levels deep",
                         VALUE_MAX_DEPTH);
    if (out->len > PRINT_MAX_BYTES)
        return error_set(err, "the text would be longer than %d MiB", PRINT_MAX_BYTES >> 20);
    return true;
}

static bool is_printable(uint32_t point)
{
    for (size_t i = 0; i < COUNT_OF(unprintable) && unprintable[i][0] <= point; i++) {
        if (point <= unprintable[i][1])
            return false;
    }
    return true;
}

static void print_escape(struct buffer *out, uint32_t point)
{
    if (point == '\t' || point == '\n' || point == '\r')
        buffer_printf(out, "\\%c", point == '\t' ? 't' : point == '\n' ? 'n' : 'r');
    else if (point <= 0xff)
        buffer_printf(out, "\\x%02" PRIx32, point);
    else if (point <= 0xffff)
        buffer_printf(out, "\\u%04" PRIx32, point);
    else
        buffer_printf(out, "\\U%08" PRIx32, point);
}

static void print_quoted(struct buffer *out, struct bytes text, bool unicode)
{
    bool has_single = memchr(text.data, '\'', text.len);
    char quote = has_single && !memchr(text.data, '"', text.len) ? '"' : '\'';

    buffer_add_char(out, quote);
    for (size_t at = 0; at < text.len;) {
        uint32_t point = (unsigned char)text.data[at];
        size_t len = unicode ? utf8_decode(bytes_from(text, at), &point) : 0;

        if (point == '\\' || point == (uint32_t)quote)
            buffer_add_char(out, '\\');
        if (is_printable(point) && (len || point < 0x80))
            utf8_encode(out, point);
        else
            print_escape(out, point);
        at += len ? len : 1;
    }
    buffer_add_char(out, quote);
}

/* Writes the fewest digits that identify `magnitude`, and returns the power of ten of the first. */
static int shortest_digits(double magnitude, char *digits, size_t size)
{
    /* Any 15 digits survive in a normal double, so the search can start there and drop the zeros. */
    for (int count = isnormal(magnitude) ? 15 : 1; count <= 17; count++) {
        snprintf(digits, size, "%#.*e", count - 1, magnitude);
        if (strtod(digits, NULL) == magnitude)
            break;
    }

    size_t end = strcspn(digits, "e");
    int exponent = (int)strtol(digits + end + 1, NULL, 10);

    while (digits[end - 1] == '0')
        end--;
    digits[end] = '\0';
    memmove(digits + 1, digits + 2, end - 1);
    return exponent;
}

static void print_positional(struct buffer *out, struct bytes digits, int exponent)
{
    size_t whole = exponent < 0 ? 0 : (size_t)exponent + 1;

    buffer_add(out, whole ? bytes_slice(digits, 0, whole) : BYTES("0"));
    buffer_repeat(out, '0', whole > digits.len ? whole - digits.len : 0);
    buffer_add_char(out, '.');
    buffer_repeat(out, '0', exponent < 0 ? (size_t)(-exponent - 1) : 0);
    buffer_add(out, whole < digits.len ? bytes_from(digits, whole) : BYTES("0"));
}

void print_float(struct buffer *out, double real)
{
    if (signbit(real) && !isnan(real))
        buffer_add_char(out, '-');
    if (!isfinite(real)) {
        buffer_add_text(out, isnan(real) ? "nan" : "inf");
        return;
    }

    char digits[32];
    int exponent = shortest_digits(fabs(real), digits, sizeof digits);

    if (exponent >= SMALLEST_PLAIN_EXPONENT && exponent <= LARGEST_PLAIN_EXPONENT)
        print_positional(out, bytes_of(digits), exponent);
    else
        buffer_printf(out, "%c%s%se%+03d", digits[0], digits[1] ? "." : "", digits + 1, exponent);
}

static void print_value(struct buffer *out, const struct value *value, const struct value_trail *outer);

static void print_members(struct buffer *out, const struct value_trail *self)
{
    const struct value *container = self->container;

    for (size_t i = 0; i < container->count && out->len <= PRINT_MAX_BYTES; i++) {
        if (i)
            buffer_add_text(out, ", ");
        if (container->type == VALUE_MAP) {
            print_value(out, container->entries[i].key, self);
            buffer_add_text(out, ": ");
        }
        print_value(out, container->type == VALUE_MAP ? container->entries[i].value : container->items[i],
                    self);
    }
    if (container->tuple && container->count == 1)
        buffer_add_char(out, ',');
}

static void print_container(struct buffer *out, const struct value *container,
                            const struct value_trail *outer)
{
    const char *brackets = container->type == VALUE_MAP ? "{}" : container->tuple ? "()" : "[]";
    struct value_trail self = {container, outer};

    buffer_add_char(out, brackets[0]);
    if (!value_may_enter(&self))
        buffer_add_text(out, "...");
    else
        print_members(out, &self);
    buffer_add_char(out, brackets[1]);
}

static void print_value(struct buffer *out, const struct value *value, const struct value_trail *outer)
{
    switch (value ? value->type : VALUE_NULL) {
    case VALUE_NULL:
    case VALUE_OBJECT:
        buffer_add_text(out, "None");
        break;
    case VALUE_BOOL:
        buffer_add_text(out, value->boolean ? "True" : "False");
        break;
    case VALUE_INT:
        buffer_printf(out, "%" PRId64, value->integer);
        break;
    case VALUE_BIG_INT:
        buffer_add(out, value->text);
        break;
    case VALUE_FLOAT:
        print_float(out, value->real);
        break;
    case VALUE_BYTES:
        buffer_add_char(out, 'b');
        print_quoted(out, value->text, false);
        break;
    case VALUE_TEXT:
        print_quoted(out, value->text, true);
        break;
    default:
        print_container(out, value, outer);
    }
}

void print_repr(struct buffer *out, const struct value *value)
{
    print_value(out, value, NULL);
}

void print_str(struct buffer *out, const struct value *value)
{
    if (value_is(value, VALUE_TEXT))
        buffer_add(out, value->text);
    else
        print_repr(out, value);
}

const char *value_repr(struct arena *arena, const struct value *value)
{
    struct buffer out = {0};

    print_repr(&out, value);
    return buffer_finish(&out, arena).data;
}

const char *value_str(struct arena *arena, const struct value *value)
{
    struct buffer out = {0};

    print_str(&out, value);
    return buffer_finish(&out, arena).data;
}

const char *map_key_text(const struct value *map, size_t position)
{
    const struct value *key = map->entries[position].key;

    return value_is_string(key) ? key->text.data : value_str(map->arena, key);
}
