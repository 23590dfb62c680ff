#include "system/pkg/version.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>

#include "common/pattern/glob.h"
#include "common/value/strlist.h"

#define DIGITS "0123456789"

struct version_parts {
    const char *epoch;
    const char *upstream;
    const char *release;
};

const char *version_without_epoch(const char *version)
{
    const char *after_digits = version + strspn(version, DIGITS);

    return *after_digits == ':' ? after_digits + 1 : version;
}

static struct version_parts split(struct arena *arena, const char *version)
{
    const char *rest = version_without_epoch(version);
    const char *dash = strrchr(rest, '-');

    return (struct version_parts){
        rest == version ? "" : version,
        dash ? arena_copy(arena, (struct bytes){rest, (size_t)(dash - rest)}) : rest, dash ? dash + 1 : ""};
}

/* Takes the leading digits, of which there may be none or very many, from each. */
static int take_numbers(const char **left, const char **right)
{
    *left += strspn(*left, "0");
    *right += strspn(*right, "0");

    size_t left_length = strspn(*left, DIGITS);
    size_t right_length = strspn(*right, DIGITS);
    int order = left_length == right_length ? strncmp(*left, *right, left_length)
                                            : (left_length > right_length) - (left_length < right_length);

    *left += left_length;
    *right += right_length;
    return order;
}

/* As deb-version(7) has it: a tilde, then the end or a digit, then letters, then the rest. */
static int dpkg_weight(unsigned char character)
{
    if (character == '~')
        return -1;
    if (!character || isdigit(character))
        return 0;
    return isalpha(character) ? character : character + UCHAR_MAX;
}

static int dpkg_part_order(const char *left, const char *right)
{
    int order = 0;

    while (order == 0 && (*left || *right)) {
        int left_weight = dpkg_weight((unsigned char)*left);
        int right_weight = dpkg_weight((unsigned char)*right);

        if (left_weight == 0 && right_weight == 0) {
            order = take_numbers(&left, &right);
        } else {
            order = left_weight - right_weight;
            left++;
            right++;
        }
    }
    return order;
}

/* What comes next in a version, from the oldest to the newest. */
enum rpm_token {
    RPM_TILDE,
    RPM_END,
    RPM_CARET,
    RPM_LETTERS,
    RPM_NUMBER,
};

static enum rpm_token rpm_next_token(const char **text)
{
    while (**text && !isalnum((unsigned char)**text) && !strchr("~^", **text))
        ++*text;
    if (isalnum((unsigned char)**text))
        return isdigit((unsigned char)**text) ? RPM_NUMBER : RPM_LETTERS;
    if (!**text)
        return RPM_END;
    return *(*text)++ == '~' ? RPM_TILDE : RPM_CARET;
}

static struct bytes take_letters(const char **text)
{
    const char *start = *text;

    while (isalpha((unsigned char)**text))
        ++*text;
    return (struct bytes){start, (size_t)(*text - start)};
}

static int rpm_part_order(const char *left, const char *right)
{
    for (;;) {
        enum rpm_token token = rpm_next_token(&left);
        int order = (int)token - (int)rpm_next_token(&right);

        if (order == 0 && token == RPM_NUMBER)
            order = take_numbers(&left, &right);
        else if (order == 0 && token == RPM_LETTERS)
            order = bytes_compare(take_letters(&left), take_letters(&right));
        if (order != 0 || token == RPM_END)
            return order;
    }
}

static int parts_order(struct version_parts left, struct version_parts right,
                       int (*part_order)(const char *, const char *))
{
    int order = take_numbers(&left.epoch, &right.epoch);

    if (order == 0)
        order = part_order(left.upstream, right.upstream);
    return order != 0 ? order : part_order(left.release, right.release);
}

int version_order_dpkg(struct arena *arena, const char *left, const char *right)
{
    return parts_order(split(arena, left), split(arena, right), dpkg_part_order);
}

int version_order_rpm(struct arena *arena, const char *left, const char *right)
{
    struct version_parts left_parts = split(arena, left);
    struct version_parts right_parts = split(arena, right);

    if (!*left_parts.release || !*right_parts.release)
        left_parts.release = right_parts.release;
    return parts_order(left_parts, right_parts, rpm_part_order);
}

static bool meets_one(struct arena *arena, const char *version, const char *condition,
                      const struct version_rules *rules)
{
    const char *sign = arena_copy(arena, (struct bytes){condition, strspn(condition, "<>=!")});
    const char *wanted = str_skip_words(condition + strlen(sign), 0);
    bool ranged = strpbrk(sign, "<>") != NULL;

    if (rules->epochs == EPOCH_NEVER ||
        (rules->epochs == EPOCH_IF_WRITTEN && !ranged && !strchr(wanted, ':'))) {
        version = version_without_epoch(version);
        wanted = version_without_epoch(wanted);
    }

    int order = glob_matches(bytes_of(wanted), bytes_of(version)) ? 0 : rules->order(arena, version, wanted);

    if (*sign == '!')
        return order != 0;
    if (!ranged)
        return order == 0 || (order > 0 && rules->allow_updates);
    return strchr(sign, order == 0 ? '=' : order < 0 ? '<' : '>') != NULL;
}

bool version_meets(struct arena *arena, const char *version, const char *conditions,
                   const struct version_rules *rules)
{
    const struct value *parts = strlist_split_at(arena, conditions, ",");
    struct version_rules each = {rules->order, rules->epochs, rules->allow_updates && parts->count == 1};

    for (size_t i = 0; i < parts->count; i++) {
        if (!meets_one(arena, version, str_trimmed(arena, parts->items[i]->text), &each))
            return false;
    }
    return true;
}
