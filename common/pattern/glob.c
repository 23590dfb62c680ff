#include "common/pattern/glob.h"

#include "common/base/utf8.h"

/* Takes one character from the front. A byte that starts none counts as one. */
static uint32_t take(struct bytes *text)
{
    uint32_t point = (unsigned char)text->data[0];
    size_t len = point < 0x80 ? 1 : utf8_decode(*text, &point);

    *text = bytes_from(*text, len ? len : 1);
    return point;
}

static bool in_set(struct bytes set, uint32_t point)
{
    while (set.len) {
        uint32_t first = take(&set);
        uint32_t last = first;

        if (set.len > 1 && set.data[0] == '-') {
            take(&set);
            last = take(&set);
        }
        if (point >= first && point <= last)
            return true;
    }
    return false;
}

/* Takes one element other than `*` from the pattern, and says whether it stands for `point`. */
static bool take_matching(struct bytes *pattern, uint32_t point)
{
    uint32_t wanted = take(pattern);

    if (wanted != '[')
        return wanted == '?' || wanted == point;

    bool negated = bytes_starts_with(*pattern, BYTES("!"));
    struct bytes members;
    struct bytes rest;

    /* The first member may be `]`, and a `[` that is never closed is itself. */
    if (!bytes_cut(bytes_from(*pattern, negated + 1), BYTES("]"), &members, &rest))
        return point == '[';
    members = bytes_slice(*pattern, negated, negated + 1 + members.len);
    *pattern = rest;
    return in_set(members, point) != negated;
}

/* Only the latest `*` is ever retried, so the time is at most the product of the lengths. */
bool glob_matches(struct bytes pattern, struct bytes text)
{
    struct bytes after_star = {0};
    struct bytes retry = {0};

    while (text.len) {
        if (pattern.len && pattern.data[0] == '*') {
            take(&pattern);
            if (!pattern.len)
                return true;
            after_star = pattern;
            retry = text;
        } else if (!pattern.len || !take_matching(&pattern, take(&text))) {
            if (!retry.len)
                return false;
            take(&retry);
            pattern = after_star;
            text = retry;
        }
    }
    while (pattern.len && pattern.data[0] == '*')
        take(&pattern);
    return !pattern.len;
}

bool glob_has_wildcards(struct bytes pattern)
{
    return bytes_has_any(pattern, "*?[");
}
