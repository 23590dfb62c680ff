#include "render/jinja/literal.h"

#include "common/base/utf8.h"
#include "render/jinja/number.h"

enum {
    LAST_CODE_POINT = 0x10ffff,
    FIRST_SURROGATE = 0xd800,
    LAST_SURROGATE = 0xdfff,
};

static bool has(struct bytes text, size_t position, const char *any_of)
{
    return position < text.len && text.data[position] && strchr(any_of, text.data[position]);
}

static size_t after_digits(struct bytes text, size_t position, int base)
{
    while (position < text.len && (number_digit(text.data[position]) < base || text.data[position] == '_'))
        position++;
    return position;
}

static size_t after_fraction(struct bytes text, size_t position)
{
    const char *digits = "0123456789";

    if (has(text, position, ".") && has(text, position + 1, digits))
        position = after_digits(text, position + 1, 10);

    size_t exponent = position + 1 + has(text, position + 1, "+-");

    return has(text, position, "eE") && has(text, exponent, digits) ? after_digits(text, exponent, 10)
                                                                    : position;
}

struct value *literal_number(struct arena *arena, struct bytes text, bool whole_only, size_t *len,
                             struct error *err)
{
    bool has_base = text.data[0] == '0' && has(text, 1, "xXoObB");
    size_t whole = has_base ? after_digits(text, 2, has(text, 1, "xX") ? 16 : 10) : after_digits(text, 0, 10);

    *len = has_base || whole_only ? whole : after_fraction(text, whole);
    text.len = *len;

    struct value *number = *len > whole ? number_parse_float(arena, text) : number_parse_int(arena, text, 0);

    if (!number)
        error_format(err, "%.*s is not a valid number", BYTES_ARGS(text));
    return number;
}

/* Reads from `least` to `most` digits off the front of `rest`, as a character's number. */
static bool add_numbered(struct buffer *out, struct bytes *rest, int base, size_t least, size_t most)
{
    uint64_t code_point = 0;
    size_t count = 0;

    for (; count < most && count < rest->len && number_digit(rest->data[count]) < base; count++)
        code_point = code_point * base + number_digit(rest->data[count]);
    if (count < least || code_point > LAST_CODE_POINT ||
        (code_point >= FIRST_SURROGATE && code_point <= LAST_SURROGATE))
        return false;
    utf8_encode(out, (uint32_t)code_point);
    *rest = bytes_from(*rest, count);
    return true;
}

/* `rest` follows a backslash. As in Python, one before any other character stays. */
static bool add_escape(struct buffer *out, struct bytes *rest)
{
    static const char letters[] = "abfnrtv\\'\"";
    static const char meanings[] = "\a\b\f\n\r\t\v\\'\"";
    char letter = rest->data[0];

    if (has(*rest, 0, "01234567"))
        return add_numbered(out, rest, 8, 1, 3);
    if (has(*rest, 0, "xuU")) {
        size_t digits = letter == 'x' ? 2 : letter == 'u' ? 4 : 8;

        *rest = bytes_from(*rest, 1);
        return add_numbered(out, rest, 16, digits, digits);
    }
    if (has(*rest, 0, letters))
        buffer_add_char(out, meanings[strchr(letters, letter) - letters]);
    else if (letter != '\n')
        buffer_add(out, (struct bytes){rest->data - 1, 2});
    *rest = bytes_from(*rest, 1);
    return letter != 'N';
}

struct value *literal_string(struct arena *arena, struct bytes text, struct bytes newline, size_t *len,
                             struct error *err)
{
    struct buffer out = {0};
    struct bytes rest = bytes_from(text, 1);
    bool ok = true;

    while (ok && rest.len && rest.data[0] != text.data[0]) {
        char next = rest.data[0];

        rest = bytes_from(rest, 1);
        if (next == '\\' && rest.len)
            ok = add_escape(&out, &rest);
        else if (next == '\n')
            buffer_add(&out, newline);
        else
            buffer_add_char(&out, next);
    }
    if (!ok || !rest.len) {
        buffer_free(&out);
        error_format(err, ok ? "this string is never closed"
                             : "this string has a bad \\x, \\u, \\U or \\N escape");
        return NULL;
    }
    *len = text.len - rest.len + 1;
    return value_from_buffer(arena, &out);
}
