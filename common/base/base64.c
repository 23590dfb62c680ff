#include "common/base/base64.h"

#include <ctype.h>

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

char *base64_encode(struct arena *arena, struct bytes raw)
{
    char *text = arena_alloc(arena, (raw.len + 2) / 3 * 4 + 1);
    char *end = text;

    for (size_t at = 0; at < raw.len; at += 3) {
        size_t len = bytes_slice(raw, at, at + 3).len;
        uint64_t group = bytes_big_endian(raw.data + at, len) << 8 * (3 - len);

        for (size_t i = 0; i < 4; i++)
            *end++ = i <= len ? alphabet[group >> 6 * (3 - i) & 0x3f] : '=';
    }
    return text;
}

bool base64_decode(struct arena *arena, struct bytes text, struct bytes *raw)
{
    char *decoded = arena_alloc(arena, text.len * 3 / 4 + 1);
    uint32_t pending = 0;
    unsigned bits = 0;

    *raw = (struct bytes){decoded, 0};
    for (size_t i = 0; i < text.len; i++) {
        const char *found = memchr(alphabet, text.data[i], sizeof alphabet - 1);

        if (found) {
            pending = pending << 6 | (uint32_t)(found - alphabet);
            bits += 6;
        } else if (text.data[i] == '=' && bits != 6) {
            bits = 0;
        } else if (!isspace((unsigned char)text.data[i])) {
            return false;
        }
        if (bits >= 8) {
            bits -= 8;
            decoded[raw->len++] = (char)(pending >> bits);
        }
    }
    return bits != 6; /* one character alone is less than a byte */
}
