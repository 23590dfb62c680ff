/* Filters and methods that change or classify text. */
#include "render/jinja/builtins/tables.h"

#include <strings.h>

#include "common/base/utf8.h"
#include "common/format/shell.h"
#include "render/jinja/percent_format.h"
#include "render/jinja/str_format.h"
#include "render/jinja/text.h"
#include "render/jinja/tpl_vars.h"

enum class {
    CLASS_ALPHA,
    CLASS_DIGIT,
    CLASS_ALNUM,
    CLASS_SPACE,
};

static struct value *finish(const struct use *use, struct buffer *content)
{
    return text_finish_like(use->render, use->subject, content);
}

static struct value *change_case(const struct use *use)
{
    struct buffer out = {0};

    text_add_in_case(&out, use->subject->text, use->variant);
    return finish(use, &out);
}

/* Empty text is found before each character, and at the end. */
static struct value *replace(const struct use *use)
{
    struct bytes rest = use->subject->text;
    struct bytes old = use_text(use, "old");
    struct bytes new = use_text(use, "new");
    uint64_t left = value_is_none(use_value(use, "count")) ? UINT64_MAX : (uint64_t)use_int(use, "count");
    struct buffer out = {0};

    for (bool first = true; left && render_has_room(use->render, out.len, 2); left--, first = false) {
        const char *found =
            old.len ? memmem(rest.data, rest.len, old.data, old.len) : rest.data + text_offset(rest, !first);

        if (!found || (!rest.len && !first))
            break;
        buffer_add(&out, bytes_slice(rest, 0, (size_t)(found - rest.data)));
        buffer_add(&out, new);
        rest = bytes_from(rest, (size_t)(found - rest.data) + old.len);
    }
    buffer_add(&out, rest);
    if (render_has_room(use->render, out.len, 2))
        return object_flavored(finish(use, &out), FLAVOR_PLAIN);
    buffer_free(&out);
    return NULL;
}

static struct value *padded(const struct use *use, struct bytes fill)
{
    int64_t width = use_int(use, "width");
    size_t length = text_length(use->subject);
    size_t spare = width > (int64_t)length ? (size_t)width - length : 0;
    size_t before = use->variant == SIDE_BOTH   ? spare / 2 + (spare & (size_t)width & 1)
                    : use->variant == SIDE_LEFT ? spare
                                                : 0;
    struct buffer out = {0};

    if (utf8_length(fill) != 1)
        return use_fail(use, "the fill must be one character");
    if (!render_has_room(use->render, spare, 2 * fill.len))
        return NULL;
    text_add_fill(&out, fill, before);
    buffer_add(&out, use->subject->text);
    text_add_fill(&out, fill, spare - before);
    return finish(use, &out);
}

static struct value *method_pad(const struct use *use)
{
    return padded(use, use_text(use, "fillchar"));
}

static struct value *filter_center(const struct use *use)
{
    return padded(use, BYTES(" "));
}

static struct value *method_zfill(const struct use *use)
{
    struct bytes text = use->subject->text;
    struct value *filled = padded(use, BYTES("0"));

    if (filled && (bytes_starts_with(text, BYTES("-")) || bytes_starts_with(text, BYTES("+")))) {
        char *start = (char *)filled->text.data;

        start[filled->text.len - text.len] = '0';
        start[0] = text.data[0];
    }
    return filled;
}

static struct value *method_expandtabs(const struct use *use)
{
    int64_t tab = use_int(use, "tabsize");
    struct bytes rest = use->subject->text;
    struct buffer out = {0};
    size_t column = 0;

    if (tab > 0 && !render_has_room(use->render, (size_t)tab, rest.len))
        return NULL;
    while (rest.len) {
        uint32_t character = text_take(&rest);
        size_t width = character != '\t' ? 1 : tab > 0 ? (size_t)tab - column % (size_t)tab : 0;

        if (character == '\t')
            buffer_repeat(&out, ' ', width);
        else
            utf8_encode(&out, character);
        column = character == '\n' || character == '\r' ? 0 : column + width;
    }
    return finish(use, &out);
}

static size_t count_where(struct bytes rest, bool (*holds)(uint32_t character))
{
    size_t count = 0;

    while (rest.len)
        count += holds(text_take(&rest));
    return count;
}

static struct value *method_is_class(const struct use *use)
{
    static bool (*const classes[])(uint32_t) = {[CLASS_ALPHA] = text_is_alpha,
                                                [CLASS_DIGIT] = text_is_digit,
                                                [CLASS_ALNUM] = text_is_alnum,
                                                [CLASS_SPACE] = utf8_is_space};
    size_t count = count_where(use->subject->text, classes[use->variant]);

    return value_bool(count && count == text_length(use->subject));
}

/* It has a letter with a case, and is in that case already. */
struct value *texts_is_in_case(const struct use *use)
{
    struct bytes text = use->subject->text;

    return value_bool((count_where(text, text_is_upper) || count_where(text, text_is_lower)) &&
                      bytes_equal(text, change_case(use)->text));
}

static bool is_ascii(uint32_t character)
{
    return character < 0x80;
}

static bool all_ascii(struct bytes text)
{
    return count_where(text, is_ascii) == text.len;
}

static struct value *method_isascii(const struct use *use)
{
    return value_bool(all_ascii(use->subject->text));
}

static bool is_in_word(uint32_t character)
{
    return character == '_' || text_is_alnum(character);
}

static struct value *method_isidentifier(const struct use *use)
{
    struct bytes text = use->subject->text;

    return value_bool(text.len && !text_is_digit((unsigned char)text.data[0]) &&
                      count_where(text, is_in_word) == text_length(use->subject));
}

static struct value *filter_wordcount(const struct use *use)
{
    struct bytes rest = use->subject->text;
    bool in_word = false;
    int64_t count = 0;

    while (rest.len) {
        bool was_in_word = in_word;

        in_word = is_in_word(text_take(&rest));
        count += in_word && !was_in_word;
    }
    return value_int(use->arena, count);
}

static struct value *filter_contains_whitespace(const struct use *use)
{
    return value_bool(count_where(use->subject->text, utf8_is_space) != 0);
}

static struct value *filter_format(const struct use *use)
{
    struct value *args = use_value(use, "args");
    struct value *kwargs = use_value(use, "kwargs");

    if (args->count && kwargs->count)
        return use_fail(use, "takes positional arguments or keywords, not both");
    args->tuple = true;
    return percent_format(use->render, use->subject, kwargs->count ? kwargs : args);
}

static struct value *method_format(const struct use *use)
{
    return str_format(use->render, use->subject, use_value(use, "args"), use_value(use, "kwargs"));
}

static struct value *method_format_map(const struct use *use)
{
    return str_format(use->render, use->subject, value_list(use->arena), use_value(use, "mapping"));
}

/* Between text and bytes. The variant is the type to make. */
static struct value *recode(const struct use *use)
{
    const char *encoding = use_text(use, "encoding").data;
    struct bytes content = use->subject->text;
    bool ascii = strcasecmp(encoding, "ascii") == 0;
    struct buffer kept = {0};

    if (!ascii && strcasecmp(encoding, "utf-8") != 0 && strcasecmp(encoding, "utf8") != 0)
        return use_fail(use, "the encoding '%s' is not supported, only utf-8 and ascii", encoding);
    if (use->variant == VALUE_BYTES && use->subject->type == VALUE_BYTES)
        return use->subject;
    while (content.len) {
        uint32_t character;
        size_t len = utf8_decode(content, &character);

        if (len && (!ascii || is_ascii(character)))
            buffer_add(&kept, bytes_slice(content, 0, len));
        else if (bytes_is(use_text(use, "errors"), "replace"))
            buffer_add_text(&kept, use->variant == VALUE_BYTES ? "?" : "\ufffd");
        else if (!bytes_is(use_text(use, "errors"), "ignore"))
            break;
        content = bytes_from(content, len ? len : 1);
    }

    struct value *result = text_finish_like(use->render, &(struct value){.type = use->variant}, &kept);

    return content.len ? use_fail(use, "the text is not %s", encoding) : result;
}

static struct value *method_hex(const struct use *use)
{
    struct buffer out = {0};

    buffer_add_hex(&out, use->subject->text);
    return value_from_buffer(use->arena, &out);
}

static struct value *filter_quote(const struct use *use)
{
    struct buffer out = {0};

    if (value_truthy(use->subject) && use->subject->type != VALUE_TEXT)
        return use_fail(use, "its input must be text, not %s", object_type_name(use->subject));
    shell_quote(&out, value_content(use->subject));
    return value_from_buffer(use->arena, &out);
}

static struct value *filter_to_snake_case(const struct use *use)
{
    struct bytes rest = use->subject->text;
    struct buffer out = {0};

    for (uint32_t previous = 0; rest.len;) {
        const char *start = rest.data;
        uint32_t character = text_take(&rest);
        struct bytes ahead = rest;

        if (previous && text_is_upper(character) &&
            (text_is_lower(previous) || (ahead.len && text_is_lower(text_take(&ahead)))))
            buffer_add_char(&out, '_');
        text_add_in_case(&out, (struct bytes){start, (size_t)(rest.data - start)}, CASE_LOWER);
        previous = character;
    }
    return finish(use, &out);
}

static struct value *filter_to_camelcase(const struct use *use)
{
    struct bytes rest = use->subject->text;
    struct buffer out = {0};

    for (bool capital = use_flag(use, "uppercamel"); rest.len; capital = true) {
        struct bytes word;

        bytes_cut(rest, BYTES("_"), &word, &rest);
        if (capital)
            text_add_in_case(&out, word, CASE_CAPITALIZED);
        else
            buffer_add(&out, word);
    }
    return finish(use, &out);
}

/* No later part starts afresh at the root, or climbs out of those before it. */
static struct value *filter_path_join(const struct use *use)
{
    const struct value *parts = use_value(use, "args");
    struct bytes first = use->subject->text;
    bool absolute = bytes_starts_with(first, BYTES("/"));
    struct value *steps = value_list(use->arena);
    struct buffer out = {0};

    for (size_t climbs = tpl_vars_add_steps(steps, first); climbs && !absolute; climbs--)
        list_insert(steps, 0, value_text(use->arena, ".."));
    for (size_t i = 0; i < parts->count; i++) {
        struct value *more = value_list(use->arena);

        if (parts->items[i]->type != VALUE_TEXT)
            return use_fail(use, "each part must be text, not %s", object_type_name(parts->items[i]));
        tpl_vars_add_steps(more, parts->items[i]->text);
        list_extend(steps, more);
    }
    for (size_t i = 0; i < steps->count; i++)
        buffer_printf(&out, "%s%s", i || absolute ? "/" : "", steps->items[i]->text.data);
    if (!steps->count)
        buffer_add_char(&out, absolute ? '/' : '.');
    return value_from_buffer(use->arena, &out);
}

#define ENCODING                                                                                             \
    WITH({"encoding", TAKES_CSTRING, OR_TEXT("utf-8")}, {"errors", TAKES_TEXT, OR_TEXT("strict")})
#define PADDING WITH({"width", TAKES_INT}, {"fillchar", TAKES_TEXT, OR_TEXT(" ")})

const struct builtin text_filters[] = {
    {"lower", change_case, TAKES_SHOWN, NULL, CASE_LOWER},
    {"upper", change_case, TAKES_SHOWN, NULL, CASE_UPPER},
    {"capitalize", change_case, TAKES_SHOWN, NULL, CASE_CAPITALIZED},
    {"title", change_case, TAKES_SHOWN, NULL, CASE_WORDS},
    {"trim", splitting_strip, TAKES_SHOWN, WITH({"chars", TAKES_TEXT, OR_NONE}), SIDE_BOTH},
    {"replace", replace, TAKES_SHOWN,
     WITH({"old", TAKES_SHOWN}, {"new", TAKES_SHOWN}, {"count", TAKES_INT, OR_NONE})},
    {"format", filter_format, TAKES_SHOWN, WITH(REST, KEYWORDS)},
    {"center", filter_center, TAKES_SHOWN, WITH({"width", TAKES_INT, OR_INT(80)}), SIDE_BOTH},
    {"wordcount", filter_wordcount, TAKES_SHOWN},
    {"contains_whitespace", filter_contains_whitespace, TAKES_TEXT},
    {"quote", filter_quote, TAKES_DEFINED},
    {"to_bytes", recode, TAKES_STRING, ENCODING, VALUE_BYTES},
    {"to_snake_case", filter_to_snake_case, TAKES_TEXT},
    {"to_camelcase", filter_to_camelcase, TAKES_TEXT, WITH(FLAG("uppercamel"))},
    {"path_join", filter_path_join, TAKES_TEXT, WITH(REST, FLAG("use_posixpath"))},
    {0},
};

const struct builtin text_methods[] = {
    {"format", method_format, TAKES_TEXT, WITH(REST, KEYWORDS)},
    {"format_map", method_format_map, TAKES_TEXT, WITH({"mapping", TAKES_MAP})},
    {"replace", replace, TAKES_ANY,
     WITH({"old", TAKES_STRING}, {"new", TAKES_STRING}, {"count", TAKES_INT, OR_NONE})},
    {"lower", change_case, TAKES_ANY, NULL, CASE_LOWER},
    {"casefold", change_case, TAKES_ANY, NULL, CASE_LOWER},
    {"upper", change_case, TAKES_ANY, NULL, CASE_UPPER},
    {"capitalize", change_case, TAKES_ANY, NULL, CASE_CAPITALIZED},
    {"title", change_case, TAKES_ANY, NULL, CASE_TITLE},
    {"swapcase", change_case, TAKES_ANY, NULL, CASE_SWAPPED},
    {"ljust", method_pad, TAKES_ANY, PADDING, SIDE_RIGHT},
    {"rjust", method_pad, TAKES_ANY, PADDING, SIDE_LEFT},
    {"center", method_pad, TAKES_ANY, PADDING, SIDE_BOTH},
    {"zfill", method_zfill, TAKES_ANY, WITH({"width", TAKES_INT}), SIDE_LEFT},
    {"expandtabs", method_expandtabs, TAKES_ANY, WITH({"tabsize", TAKES_INT, OR_INT(8)})},
    {"isalpha", method_is_class, TAKES_ANY, NULL, CLASS_ALPHA},
    {"isalnum", method_is_class, TAKES_ANY, NULL, CLASS_ALNUM},
    {"isdigit", method_is_class, TAKES_ANY, NULL, CLASS_DIGIT},
    {"isdecimal", method_is_class, TAKES_ANY, NULL, CLASS_DIGIT},
    {"isnumeric", method_is_class, TAKES_ANY, NULL, CLASS_DIGIT},
    {"isspace", method_is_class, TAKES_ANY, NULL, CLASS_SPACE},
    {"islower", texts_is_in_case, TAKES_ANY, NULL, CASE_LOWER},
    {"isupper", texts_is_in_case, TAKES_ANY, NULL, CASE_UPPER},
    {"istitle", texts_is_in_case, TAKES_ANY, NULL, CASE_TITLE},
    {"isascii", method_isascii},
    {"isidentifier", method_isidentifier},
    {"encode", recode, TAKES_TEXT, ENCODING, VALUE_BYTES},
    {"decode", recode, TAKES_ANY, ENCODING, VALUE_TEXT},
    {"hex", method_hex},
    {0},
};
