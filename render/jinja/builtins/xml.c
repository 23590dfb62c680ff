/*
 * Salt's filter xml. A dict's scalars become attributes and the rest of it children; a list repeats its tag.
 */
#include "render/jinja/builtins/tables.h"

#include "common/value/print.h"

static bool is_container(const struct value *value)
{
    return value->type == VALUE_LIST || value->type == VALUE_MAP;
}

static void add_escaped(struct buffer *out, const char *text)
{
    static const char *const entities[] = {['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;", ['"'] = "&quot;"};

    for (; *text; text++) {
        unsigned char byte = (unsigned char)*text;

        if (byte < COUNT_OF(entities) && entities[byte])
            buffer_add_text(out, entities[byte]);
        else
            buffer_add_char(out, *text);
    }
}

/* Returns whether the element has children too. */
static bool add_attributes(struct arena *arena, struct buffer *out, const struct value *map)
{
    bool has_children = false;

    for (size_t i = 0; i < map->count; i++) {
        const struct entry *entry = &map->entries[i];

        has_children |= is_container(entry->value);
        if (is_container(entry->value))
            continue;
        buffer_printf(out, " %s=\"", value_str(arena, entry->key));
        add_escaped(out, value_str(arena, entry->value));
        buffer_add_char(out, '"');
    }
    return has_children;
}

/* Binding has limited the depth. */
static void add_element(struct arena *arena, struct buffer *out, const char *tag, const struct value *content,
                        int depth)
{
    if (content->type == VALUE_LIST) {
        for (size_t i = 0; i < content->count; i++)
            add_element(arena, out, tag, content->items[i], depth);
        return;
    }
    buffer_printf(out, "%*s<%s", depth, "", tag);
    if (content->type == VALUE_MAP ? !add_attributes(arena, out, content) : value_is_text(content, "")) {
        buffer_add_text(out, "/>\n");
        return;
    }
    buffer_add_char(out, '>');
    if (content->type == VALUE_MAP) {
        buffer_add_char(out, '\n');
        for (size_t i = 0; i < content->count; i++) {
            if (is_container(content->entries[i].value))
                add_element(arena, out, value_str(arena, content->entries[i].key), content->entries[i].value,
                            depth + 1);
        }
        buffer_repeat(out, ' ', (size_t)depth);
    } else {
        add_escaped(out, value_str(arena, content));
    }
    buffer_printf(out, "</%s>\n", tag);
}

static struct value *filter_xml(const struct use *use)
{
    const struct value *document = use->subject;
    struct buffer out = {0};

    if (document->type != VALUE_MAP || document->count != 1 || document->entries[0].value->type == VALUE_LIST)
        return use_fail(use, "its input must be a dict that holds one root element");
    buffer_add_text(&out, "<?xml version=\"1.0\" ?>\n");
    add_element(use->arena, &out, value_str(use->arena, document->entries[0].key), document->entries[0].value,
                0);
    return object_flavored(value_from_buffer(use->arena, &out), FLAVOR_MARKUP);
}

const struct builtin xml_filters[] = {
    {"xml", filter_xml, TAKES_DATA},
    {0},
};
