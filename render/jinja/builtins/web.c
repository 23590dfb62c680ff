/* Jinja's filters for HTML and URLs. */
#include "render/jinja/builtins/tables.h"

#include <ctype.h>

#include "common/format/url.h"
#include "render/jinja/iterator.h"
#include "render/jinja/number.h"
#include "render/jinja/show.h"
#include "render/jinja/text.h"
#include "render/jinja/undefined.h"

enum {
    LONGEST_ENTITY = sizeof "#x10ffff;" - 1,
    LAST_CHARACTER = 0x10ffff,
};

static struct value *filter_escape(const struct use *use)
{
    return text_escape(use->render, use->subject);
}

static struct value *flavored_copy(const struct use *use, enum flavor flavor)
{
    return object_flavored(value_string(use->arena, use->subject->text), flavor);
}

static struct value *filter_forceescape(const struct use *use)
{
    return text_escape(use->render, flavored_copy(use, FLAVOR_PLAIN));
}

static struct value *filter_safe(const struct use *use)
{
    return flavored_copy(use, FLAVOR_MARKUP);
}

static struct value *url_quoted(struct render *render, struct value *value, bool in_query)
{
    struct buffer out = {0};

    value = value_is_string(value) ? value : show_as_text(render, value);
    if (value)
        url_quote(&out, value->text, in_query);
    return value ? value_from_buffer(render->arena, &out) : NULL;
}

static struct value *filter_urlencode(const struct use *use)
{
    if (value_is_string(use->subject) || !iterator_accepts(use->subject))
        return url_quoted(use->render, use->subject, false);

    const struct value *pairs =
        use->subject->type == VALUE_MAP ? dicts_items(use) : iterator_items(use->render, use->subject);
    struct value *fields = value_list(use->arena);

    for (size_t i = 0; pairs && i < pairs->count; i++) {
        const struct value *pair = pairs->items[i];

        if (pair->type != VALUE_LIST || pair->count != 2)
            return use_fail(use, "item %zu is not a pair", i);

        const struct value *key = url_quoted(use->render, pair->items[0], true);
        const struct value *value = key ? url_quoted(use->render, pair->items[1], true) : NULL;

        if (!value)
            return NULL;
        list_append(fields, value_printf(use->arena, "%s=%s", key->text.data, value->text.data));
    }
    return pairs ? lists_join(use->render, fields, BYTES("&")) : NULL;
}

static struct value *filter_xmlattr(const struct use *use)
{
    struct value *attributes = value_list(use->arena);

    for (size_t i = 0; i < use->subject->count; i++) {
        const struct entry *entry = &use->subject->entries[i];

        if (value_is_none(entry->value) || undefined_is(entry->value))
            continue;
        if (entry->key->type != VALUE_TEXT ||
            strpbrk(arena_copy(use->arena, entry->key->text), " \t\n\r\f\v/>="))
            return use_fail(use, "key %zu cannot be an attribute's name", i);

        struct value *value = show_as_text(use->render, entry->value);

        if (!value)
            return NULL;
        list_append(attributes, value_printf(use->arena, "%s%.*s=\"%.*s\"",
                                             attributes->count || use_flag(use, "autospace") ? " " : "",
                                             BYTES_ARGS(text_escape(use->render, entry->key)->text),
                                             BYTES_ARGS(text_escape(use->render, value)->text)));
    }

    struct value *text = lists_join(use->render, attributes, BYTES(""));

    return text && use->render->autoescape ? object_flavored(text, FLAVOR_MARKUP) : text;
}

/* Without all that lies from an `opening` to the next `closing`. */
static struct bytes without_spans(struct arena *arena, struct bytes rest, struct bytes opening,
                                  struct bytes closing)
{
    struct buffer out = {0};
    struct bytes before;
    struct bytes inside;
    struct bytes after;

    while (bytes_cut(rest, opening, &before, &after) && bytes_cut(after, closing, &inside, &after)) {
        buffer_add(&out, before);
        rest = after;
    }
    buffer_add(&out, rest);
    return buffer_finish(&out, arena);
}

/*
 * The character that the entity after an ampersand stands for, which is taken off `rest`; else the ampersand.
 */
static uint32_t take_entity(struct arena *arena, struct bytes *rest)
{
    static const struct {
        const char *name;
        uint32_t character;
    } named[] = {{"amp", '&'}, {"lt", '<'}, {"gt", '>'}, {"quot", '"'}, {"apos", '\''}, {"nbsp", 0xa0}};
    struct bytes name;
    struct bytes after;
    double character = 0;

    if (!bytes_cut(bytes_slice(*rest, 0, LONGEST_ENTITY), BYTES(";"), &name, &after))
        return '&';
    for (size_t i = 0; i < COUNT_OF(named); i++)
        character = bytes_is(name, named[i].name) ? named[i].character : character;
    if (bytes_starts_with(name, BYTES("#x")))
        character = value_number(number_parse_int(arena, bytes_from(name, 2), 16), 0);
    else if (bytes_starts_with(name, BYTES("#")))
        character = value_number(number_parse_int(arena, bytes_from(name, 1), 10), 0);
    if (character <= 0 || character > LAST_CHARACTER)
        return '&';
    *rest = bytes_from(*rest, name.len + 1);
    return (uint32_t)character;
}

static struct value *filter_striptags(const struct use *use)
{
    struct bytes rest = without_spans(use->arena, use->subject->text, BYTES("<!--"), BYTES("-->"));
    struct buffer out = {0};

    rest = text_trim_left(text_trim_right(without_spans(use->arena, rest, BYTES("<"), BYTES(">"))));
    while (rest.len) {
        uint32_t character = text_take(&rest);

        if (utf8_is_space(character)) {
            character = ' ';
            rest = text_trim_left(rest);
        }
        utf8_encode(&out, character == '&' ? take_entity(use->arena, &rest) : character);
    }
    return value_from_buffer(use->arena, &out);
}

const struct builtin web_filters[] = {
    {"escape", filter_escape, TAKES_SHOWN},
    {"e", filter_escape, TAKES_SHOWN},
    {"forceescape", filter_forceescape, TAKES_SHOWN},
    {"safe", filter_safe, TAKES_SHOWN},
    {"urlencode", filter_urlencode, TAKES_DEFINED},
    {"xmlattr", filter_xmlattr, TAKES_MAP, WITH({"autospace", TAKES_FLAG, OR_BOOL(true)})},
    {"striptags", filter_striptags, TAKES_SHOWN},
    {0},
};
