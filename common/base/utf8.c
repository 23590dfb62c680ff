#include "common/base/utf8.h"

#include <ctype.h>
#include <wctype.h>

/* By a character's length in bytes: the first code point that needs it, and its first byte's marks. */
static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
static const unsigned char marks[] = {0, 0, 0xc0, 0xe0, 0xf0};

static bool is_continuation(char byte)
{
    return (byte & 0xc0) == 0x80;
}

size_t utf8_decode(struct bytes text, uint32_t *code_point)
{
    if (!text.len || is_continuation(text.data[0]))
        return 0;

    unsigned char first = (unsigned char)text.data[0];
    size_t len = 1 + (first >= marks[2]) + (first >= marks[3]) + (first >= marks[4]);
    uint32_t point = first - marks[len];

    if (len > text.len)
        return 0;
    for (size_t i = 1; i < len; i++) {
        if (!is_continuation(text.data[i]))
            return 0;
        point = point << 6 | (text.data[i] & 0x3f);
    }
    if (point < smallest[len] || point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff))
        return 0;
    *code_point = point;
    return len;
}

void utf8_encode(struct buffer *out, uint32_t code_point)
{
    size_t len = 1 + (code_point >= smallest[2]) + (code_point >= smallest[3]) + (code_point >= smallest[4]);

    buffer_add_char(out, (char)(marks[len] | code_point >> (6 * (len - 1))));
    while (--len)
        buffer_add_char(out, (char)(0x80 | (code_point >> (6 * (len - 1)) & 0x3f)));
}

/* In whole words. */
static size_t leading_ascii(struct bytes text)
{
    const uint64_t high_bits = 0x8080808080808080;
    uint64_t word;
    size_t at = 0;

    for (; text.len - at >= sizeof word; at += sizeof word) {
        memcpy(&word, text.data + at, sizeof word);
        if (word & high_bits)
            break;
    }
    return at;
}

bool utf8_valid(struct bytes text)
{
    size_t at = leading_ascii(text);

    while (at < text.len) {
        uint32_t point;
        size_t len = (unsigned char)text.data[at] < 0x80 ? 1 : utf8_decode(bytes_from(text, at), &point);

        if (!len)
            return false;
        at += len;
    }
    return true;
}

size_t utf8_length(struct bytes text)
{
    size_t count = 0;

    for (size_t i = 0; i < text.len; i++)
        count += !is_continuation(text.data[i]);
    return count;
}

static bool ends_line(uint32_t point)
{
    return (point >= '\n' && point <= '\r') || (point >= 0x1c && point <= 0x1e) || point == 0x85 ||
           point == 0x2028 || point == 0x2029;
}

bool utf8_is_space(uint32_t code_point)
{
    if (code_point < 0x80)
        return (code_point >= '\t' && code_point <= '\r') || (code_point >= 0x1c && code_point <= ' ');
    return ends_line(code_point) || code_point == 0xa0 || code_point == 0x1680 ||
           (code_point >= 0x2000 && code_point <= 0x200a) || code_point == 0x202f || code_point == 0x205f ||
           code_point == 0x3000;
}

bool utf8_take_line(struct bytes *rest, struct bytes *line)
{
    struct bytes text = *rest;
    size_t ending = 0;
    size_t at = 0;

    for (; at < text.len; at++) {
        uint32_t point = (unsigned char)text.data[at];
        size_t len = point < 0x80 ? 1 : utf8_decode(bytes_from(text, at), &point);

        if (len && ends_line(point)) {
            ending = bytes_starts_with(bytes_from(text, at), BYTES("\r\n")) ? 2 : len;
            break;
        }
    }
    *line = bytes_slice(text, 0, at);
    *rest = bytes_from(text, at + ending);
    return text.len != 0;
}

locale_t utf8_locale(void)
{
    static locale_t unicode;

    if (!unicode)
        unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    if (!unicode)
        unicode = newlocale(LC_CTYPE_MASK, "C", NULL);
    return unicode;
}

static uint32_t lower_case(uint32_t point)
{
    return point < 0x80 ? (uint32_t)tolower((int)point) : towlower_l(point, utf8_locale());
}

void utf8_lower(struct buffer *out, struct bytes text)
{
    while (text.len) {
        uint32_t point;
        size_t len = utf8_decode(text, &point);

        if (len)
            utf8_encode(out, lower_case(point));
        else
            buffer_add_char(out, text.data[0]);
        text = bytes_from(text, len ? len : 1);
    }
}

struct bytes utf8_lowered(struct arena *arena, struct bytes text)
{
    struct buffer lower = {0};

    utf8_lower(&lower, text);
    return buffer_finish(&lower, arena);
}
