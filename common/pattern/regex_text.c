/* re.findall, re.split and re.sub, which are built on repeated matches. */
#include <ctype.h>
#include <stdlib.h>

#include "common/base/utf8.h"
#include "common/pattern/regex.h"
#include "common/value/print.h"

static struct value *found_item(struct arena *arena, const struct regex *regex)
{
    size_t count = regex_group_count(regex);

    if (count <= 1)
        return value_string(arena, bytes_from(regex_group(regex, count), 0));

    struct value *groups = regex_groups(arena, regex);

    for (size_t i = 0; i < count; i++) {
        if (value_is_none(groups->items[i]))
            groups->items[i] = value_text(arena, "");
    }
    return groups;
}

struct value *regex_find_all(struct arena *arena, struct regex *regex, struct bytes subject,
                             struct error *err)
{
    struct value *found = value_list(arena);
    enum regex_result result = regex_find(regex, subject, REGEX_ANYWHERE, err);

    for (; result == REGEX_FOUND; result = regex_find_next(regex, err))
        list_append(found, found_item(arena, regex));
    return result == REGEX_FAILED ? NULL : found;
}

/* Returns what lies before the match, and leaves in `rest` what lies after it. */
static struct bytes cut_at_match(const struct regex *regex, struct bytes *rest)
{
    struct bytes match = regex_group(regex, 0);
    struct bytes before = bytes_slice(*rest, 0, (size_t)(match.data - rest->data));

    *rest = bytes_from(*rest, before.len + match.len);
    return before;
}

struct value *regex_split(struct arena *arena, struct regex *regex, struct bytes subject, size_t limit,
                          struct error *err)
{
    struct value *parts = value_list(arena);
    enum regex_result result = regex_find(regex, subject, REGEX_ANYWHERE, err);

    for (size_t done = 1; result == REGEX_FOUND; done++) {
        list_append(parts, value_string(arena, cut_at_match(regex, &subject)));
        list_extend(parts, regex_groups(arena, regex));
        result = done == limit ? REGEX_MISSED : regex_find_next(regex, err);
    }
    list_append(parts, value_string(arena, subject));
    return result == REGEX_FAILED ? NULL : parts;
}

/* Each of the next three takes what follows a backslash from the front of `*at`. */
static bool expand_numbered(struct buffer *out, const struct regex *regex, const char **at, struct error *err)
{
    bool octal = **at == '0' || strspn(*at, "01234567") >= 3;
    unsigned number = 0;

    for (int left = octal ? 3 : 2; left && **at >= '0' && **at <= (octal ? '7' : '9'); left--)
        number = number * (octal ? 8 : 10) + (unsigned)(*(*at)++ - '0');
    if (octal)
        utf8_encode(out, number);
    else if (number <= regex_group_count(regex))
        buffer_add(out, regex_group(regex, number));
    else
        return error_set(err, "invalid group reference %u in the replacement", number);
    return true;
}

static bool expand_named(struct buffer *out, const struct regex *regex, const char **at, struct error *err)
{
    const char *end = strchr(*at, '>');

    if ((*at)[1] != '<' || !end)
        return error_set(err, "\\g in the replacement must be followed by <group>");

    char *name = xasprintf("%.*s", (int)(end - *at - 2), *at + 2);
    bool numeric = *name && !name[strspn(name, "0123456789")];
    size_t number = numeric ? strtoul(name, NULL, 10) : regex_group_number(regex, name);
    bool known = numeric ? number <= regex_group_count(regex) : number != 0;

    if (known)
        buffer_add(out, regex_group(regex, number));
    else
        error_format(err, "unknown group '%s' in the replacement", name);
    free(name);
    *at = end + 1;
    return known;
}

static bool expand_escape(struct buffer *out, const struct regex *regex, const char **at, struct error *err)
{
    static const char letters[] = "abfnrtv\\";
    static const char meanings[] = "\a\b\f\n\r\t\v\\";
    unsigned char letter = (unsigned char)**at;
    const char *known = memchr(letters, letter, sizeof letters - 1);

    if (isdigit(letter))
        return expand_numbered(out, regex, at, err);
    if (letter == 'g')
        return expand_named(out, regex, at, err);
    if (!known && (!letter || isalpha(letter)))
        return error_set(err, "bad escape \\%.1s in the replacement", *at);
    buffer_add_char(out, known ? meanings[known - letters] : '\\');
    *at += known != NULL;
    return true;
}

/* A NUL follows `replacement`. */
static bool expand(struct buffer *out, const struct regex *regex, struct bytes replacement, struct error *err)
{
    for (const char *at = replacement.data; at < replacement.data + replacement.len;) {
        char character = *at++;

        if (character != '\\')
            buffer_add_char(out, character);
        else if (!expand_escape(out, regex, &at, err))
            return false;
    }
    return print_within_limits(out, 0, err);
}

struct value *regex_replace(struct arena *arena, struct regex *regex, struct bytes subject,
                            struct bytes replacement, size_t limit, struct error *err)
{
    struct buffer out = {0};
    enum regex_result result = regex_find(regex, subject, REGEX_ANYWHERE, err);

    replacement.data = arena_copy(arena, replacement);
    for (size_t done = 1; result == REGEX_FOUND; done++) {
        buffer_add(&out, cut_at_match(regex, &subject));
        if (!expand(&out, regex, replacement, err))
            result = REGEX_FAILED;
        else
            result = done == limit ? REGEX_MISSED : regex_find_next(regex, err);
    }
    if (result == REGEX_FAILED) {
        buffer_free(&out);
        return NULL;
    }
    buffer_add(&out, subject);
    return value_from_buffer(arena, &out);
}

void regex_escape(struct buffer *out, struct bytes text)
{
    static const char special[] = "()[]{}?*+-|^$\\.&~# \t\n\r\v\f";

    for (size_t i = 0; i < text.len; i++) {
        if (memchr(special, text.data[i], sizeof special - 1))
            buffer_add_char(out, '\\');
        buffer_add_char(out, text.data[i]);
    }
}
