#include "common/base/bytes.h"

#include <ctype.h>
#include <stdlib.h>

int bytes_compare(struct bytes left, struct bytes right)
{
    size_t shared = left.len < right.len ? left.len : right.len;
    int order = shared ? memcmp(left.data, right.data, shared) : 0;

    return order ? order : (left.len > right.len) - (left.len < right.len);
}

bool bytes_ends_with(struct bytes whole, struct bytes suffix)
{
    return whole.len >= suffix.len && bytes_equal(bytes_from(whole, whole.len - suffix.len), suffix);
}

bool bytes_has_only_crlf(struct bytes text)
{
    bool any = false;

    for (size_t i = 0; i < text.len; i++) {
        if (text.data[i] == '\n' && (i == 0 || text.data[i - 1] != '\r'))
            return false;
        any |= text.data[i] == '\n';
    }
    return any;
}

bool bytes_has_nul(struct bytes whole)
{
    return whole.len && memchr(whole.data, '\0', whole.len);
}

bool bytes_has_any(struct bytes whole, const char *characters)
{
    for (; whole.len && *characters; characters++) {
        if (memchr(whole.data, *characters, whole.len))
            return true;
    }
    return false;
}

size_t bytes_line_at(struct bytes whole, size_t offset)
{
    size_t line = 1;

    for (size_t i = 0; i < offset && i < whole.len; i++)
        line += whole.data[i] == '\n';
    return line;
}

bool bytes_cut(struct bytes whole, struct bytes separator, struct bytes *before, struct bytes *after)
{
    const char *found = whole.len ? memmem(whole.data, whole.len, separator.data, separator.len) : NULL;
    size_t at = found ? (size_t)(found - whole.data) : whole.len;

    *before = bytes_slice(whole, 0, at);
    *after = bytes_from(whole, at + separator.len);
    return found != NULL;
}

struct bytes bytes_trim_right(struct bytes whole)
{
    while (whole.len && isspace((unsigned char)whole.data[whole.len - 1]))
        whole.len--;
    return whole;
}

struct bytes bytes_trim(struct bytes whole)
{
    size_t start = 0;

    while (start < whole.len && isspace((unsigned char)whole.data[start]))
        start++;
    return bytes_trim_right(bytes_from(whole, start));
}

struct bytes bytes_without_bom(struct bytes whole)
{
    struct bytes mark = BYTES("\xef\xbb\xbf");

    return bytes_from(whole, bytes_starts_with(whole, mark) ? mark.len : 0);
}

uint64_t bytes_big_endian(const char *data, size_t size)
{
    uint64_t number = 0;

    for (size_t i = 0; i < size; i++)
        number = number << 8 | (unsigned char)data[i];
    return number;
}

/* The bytes as a polynomial, evaluated at a random point modulo the prime 2^31 - 1. */
uint64_t bytes_hash(struct bytes whole)
{
    static const uint64_t prime = 0x7fffffff;
    static uint64_t point;
    uint64_t hash = 1;

    if (!point)
        point = 256 + arc4random_uniform(prime - 256);
    for (size_t i = 0; i < whole.len; i++) {
        hash = hash * point + (unsigned char)whole.data[i];
        hash = (hash & prime) + (hash >> 31);
    }
    return hash * point >> 16;
}
