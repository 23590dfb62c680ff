/* The methods of text that search it, cut it and join it. */
#include "render/jinja/builtins/tables.h"

#include "common/base/utf8.h"
#include "render/jinja/member.h"
#include "render/jinja/text.h"
#include "render/jinja/undefined.h"

/* Beside an enum sides, in a variant. */
enum {
    MUST_FIND = 1 << 2,
};

static struct value *part(const struct use *use, struct bytes content)
{
    return text_like(use->render, use->subject, content);
}

static const char *search(struct bytes text, struct bytes wanted, bool from_right)
{
    if (!from_right)
        return memmem(text.data, text.len, wanted.data, wanted.len);
    for (size_t end = text.len + 1; end-- > wanted.len;) {
        if (bytes_ends_with(bytes_slice(text, 0, end), wanted))
            return text.data + end - wanted.len;
    }
    return NULL;
}

/*
 * Takes what lies before the first `separator` off `rest`, or what lies after the last. Without one, takes
 * nothing.
 */
static bool cut(struct bytes *rest, struct bytes separator, bool from_right, struct bytes *piece)
{
    const char *found = search(*rest, separator, from_right);

    if (!found)
        return false;

    struct bytes before = bytes_slice(*rest, 0, (size_t)(found - rest->data));
    struct bytes after = bytes_from(*rest, before.len + separator.len);

    *piece = from_right ? after : before;
    *rest = from_right ? before : after;
    return true;
}

/* `rest` has no white space at that end, and is left so. */
static bool cut_word(struct bytes *rest, bool from_right, struct bytes *word)
{
    struct bytes whole = *rest;

    for (struct bytes ahead = whole;
         ahead.len && !utf8_is_space(from_right ? text_take_last(&ahead) : text_take(&ahead));)
        *rest = ahead;
    *word = from_right ? bytes_from(whole, rest->len) : bytes_slice(whole, 0, whole.len - rest->len);
    *rest = from_right ? text_trim_right(*rest) : text_trim_left(*rest);
    return word->len != 0;
}

static struct value *method_split(const struct use *use)
{
    bool from_right = use->variant == SIDE_RIGHT;
    bool by_words = value_is_none(use_value(use, "sep"));
    struct bytes separator = use_text(use, "sep");
    struct bytes rest = use->subject->text;
    struct value *pieces = value_list(use->arena);
    struct bytes piece;

    if (!by_words && !separator.len)
        return use_fail(use, "the separator is empty");
    if (by_words)
        rest = from_right ? text_trim_right(rest) : text_trim_left(rest);
    for (uint64_t left = (uint64_t)use_int(use, "maxsplit"); left; left--) {
        if (!(by_words ? cut_word(&rest, from_right, &piece) : cut(&rest, separator, from_right, &piece)))
            break;
        if (!render_step(use->render))
            return NULL;
        list_append(pieces, part(use, piece));
    }
    if (rest.len || !by_words)
        list_append(pieces, part(use, rest));
    return from_right ? lists_reversed(use->arena, pieces) : pieces;
}

static struct value *method_splitlines(const struct use *use)
{
    struct bytes rest = use->subject->text;
    struct value *lines = value_list(use->arena);
    struct bytes line;

    for (size_t before = rest.len; utf8_take_line(&rest, &line); before = rest.len) {
        if (!render_step(use->render))
            return NULL;
        line.len = use_flag(use, "keepends") ? before - rest.len : line.len;
        list_append(lines, part(use, line));
    }
    return lines;
}

static struct value *method_partition(const struct use *use)
{
    bool from_right = use->variant == SIDE_RIGHT;
    struct bytes separator = use_text(use, "sep");
    struct bytes rest = use->subject->text;
    struct bytes piece = rest;
    struct value *parts = object_tuple(use->render);

    if (!separator.len)
        return use_fail(use, "the separator is empty");
    if (!cut(&rest, separator, from_right, &piece))
        rest.len = separator.len = 0;
    list_append(parts, part(use, from_right ? rest : piece));
    list_append(parts, part(use, separator));
    list_append(parts, part(use, from_right ? piece : rest));
    return parts;
}

static bool strips(const struct value *chars, uint32_t character)
{
    for (struct bytes rest = value_content(chars); rest.len;) {
        if (text_take(&rest) == character)
            return true;
    }
    return value_is_none(chars) && utf8_is_space(character);
}

struct value *splitting_strip(const struct use *use)
{
    const struct value *chars = use_value(use, "chars");
    struct bytes text = use->subject->text;

    for (struct bytes rest = text; use->variant & SIDE_LEFT && rest.len && strips(chars, text_take(&rest));)
        text = rest;
    for (struct bytes rest = text;
         use->variant & SIDE_RIGHT && rest.len && strips(chars, text_take_last(&rest));)
        text = rest;
    return text.len == use->subject->text.len ? use->subject : part(use, text);
}

static bool has_affix(const struct use *use, struct bytes text, struct bytes affix)
{
    return use->variant == SIDE_LEFT ? bytes_starts_with(text, affix) : bytes_ends_with(text, affix);
}

static struct value *method_remove_affix(const struct use *use)
{
    struct bytes text = use->subject->text;
    struct bytes affix = use_text(use, "affix");

    if (!has_affix(use, text, affix))
        return use->subject;
    return part(use, use->variant == SIDE_LEFT ? bytes_from(text, affix.len)
                                               : bytes_slice(text, 0, text.len - affix.len));
}

static size_t bound_offset(const struct use *use, const char *name, size_t fallback)
{
    if (value_is_none(use_value(use, name)))
        return fallback;
    return text_offset(use->subject->text, member_position(use_int(use, name), text_length(use->subject)));
}

/* The part between `start` and `end`. False if they cross, when not even empty text is found. */
static bool window(const struct use *use, struct bytes *text)
{
    size_t start = bound_offset(use, "start", 0);
    size_t end = bound_offset(use, "end", use->subject->text.len);

    *text = bytes_slice(use->subject->text, start, end);
    return start <= end &&
           (text->len || value_number(use_value(use, "start"), 0) <= (double)text_length(use->subject));
}

static struct value *method_has_affix(const struct use *use)
{
    struct value *given = use_value(use, "affix");
    struct value *const *affixes = given->tuple ? given->items : &given;
    struct bytes text;
    bool open = window(use, &text);

    for (size_t i = 0; i < (given->tuple ? given->count : 1); i++) {
        if (!value_is_string(affixes[i]))
            return use_fail(use, "takes text or a tuple of texts, not %s", object_type_name(affixes[i]));
        if (open && has_affix(use, text, affixes[i]->text))
            return value_bool(true);
    }
    return value_bool(false);
}

static struct value *method_find(const struct use *use)
{
    struct bytes whole = use->subject->text;
    struct bytes text;
    const char *found =
        window(use, &text) ? search(text, use_text(use, "sub"), use->variant & SIDE_RIGHT) : NULL;

    if (found)
        return value_int(use->arena,
                         (int64_t)utf8_length(bytes_slice(whole, 0, (size_t)(found - whole.data))));
    return use->variant & MUST_FIND ? use_fail(use, "the text is not found") : value_int(use->arena, -1);
}

static struct value *method_count(const struct use *use)
{
    struct bytes wanted = use_text(use, "sub");
    struct bytes rest;
    struct bytes piece;
    int64_t count = 0;

    if (!window(use, &rest))
        return value_int(use->arena, 0);
    if (!wanted.len)
        return value_int(use->arena, (int64_t)utf8_length(rest) + 1);
    while (cut(&rest, wanted, false, &piece))
        count++;
    return value_int(use->arena, count);
}

static struct value *method_join(const struct use *use)
{
    const struct value *items = use_value(use, "iterable");

    for (size_t i = 0; i < items->count; i++) {
        if (!undefined_refuse(use->render, items->items[i]))
            return NULL;
        if (items->items[i]->type != VALUE_TEXT)
            return use_fail(use, "item %zu must be text, not %s", i, object_type_name(items->items[i]));
    }
    return lists_join(use->render, items, use->subject->text);
}

#define BOUNDS                                                                                               \
    {"start", TAKES_INT, OR_NONE},                                                                           \
    {                                                                                                        \
        "end", TAKES_INT, OR_NONE                                                                            \
    }
#define SEARCH WITH({"sub", TAKES_STRING}, BOUNDS)
#define SPLIT WITH({"sep", TAKES_STRING, OR_NONE}, {"maxsplit", TAKES_INT, OR_INT(-1)})
#define STRIP WITH({"chars", TAKES_STRING, OR_NONE})

const struct builtin splitting_methods[] = {
    {"split", method_split, TAKES_ANY, SPLIT, SIDE_LEFT},
    {"rsplit", method_split, TAKES_ANY, SPLIT, SIDE_RIGHT},
    {"splitlines", method_splitlines, TAKES_ANY, WITH(FLAG("keepends"))},
    {"partition", method_partition, TAKES_ANY, WITH({"sep", TAKES_STRING}), SIDE_LEFT},
    {"rpartition", method_partition, TAKES_ANY, WITH({"sep", TAKES_STRING}), SIDE_RIGHT},
    {"strip", splitting_strip, TAKES_ANY, STRIP, SIDE_BOTH},
    {"lstrip", splitting_strip, TAKES_ANY, STRIP, SIDE_LEFT},
    {"rstrip", splitting_strip, TAKES_ANY, STRIP, SIDE_RIGHT},
    {"join", method_join, TAKES_TEXT, WITH({"iterable", TAKES_ITEMS})},
    {"startswith", method_has_affix, TAKES_ANY, WITH({"affix", TAKES_DEFINED}, BOUNDS), SIDE_LEFT},
    {"endswith", method_has_affix, TAKES_ANY, WITH({"affix", TAKES_DEFINED}, BOUNDS), SIDE_RIGHT},
    {"removeprefix", method_remove_affix, TAKES_ANY, WITH({"affix", TAKES_STRING}), SIDE_LEFT},
    {"removesuffix", method_remove_affix, TAKES_ANY, WITH({"affix", TAKES_STRING}), SIDE_RIGHT},
    {"find", method_find, TAKES_ANY, SEARCH, SIDE_LEFT},
    {"rfind", method_find, TAKES_ANY, SEARCH, SIDE_RIGHT},
    {"index", method_find, TAKES_ANY, SEARCH, SIDE_LEFT | MUST_FIND},
    {"rindex", method_find, TAKES_ANY, SEARCH, SIDE_RIGHT | MUST_FIND},
    {"count", method_count, TAKES_ANY, SEARCH},
    {0},
};
