/* libyaml gives the syntax, as events. Types, tags, anchors and merges get their meaning here. */
#include "common/format/yaml.h"

#include <stdlib.h>
#include <yaml.h>

#include "common/base/base64.h"
#include "common/base/bounds.h"
#include "common/format/spelling.h"
#include "common/value/merge.h"
#include "common/value/print.h"

#define STANDARD_TAG "tag:yaml.org,2002:"

struct loader {
    struct arena *arena;
    struct bytes text;
    yaml_parser_t parser;
    yaml_event_t event;      /* the one being looked at */
    struct value *anchors;   /* by name; an anchor that is still open is not here */
    struct value *heights;   /* by name: how many levels each anchored value has */
    int deepest;             /* the deepest level reached within the node being read */
    size_t alias_bytes;      /* taken by copies so far */
    struct value *key_lines; /* for the top map, or NULL */
    bool reads_octal;
    struct value *spellings; /* or NULL */
    bool is_yamlex;
    size_t error_line;
    struct error *err;
};

static size_t event_line(const struct loader *loader)
{
    return loader->event.start_mark.line + 1;
}

PRINTF_LIKE(3, 4) static struct value *fail(struct loader *loader, size_t line, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    error_vformat(loader->err, format, arguments);
    va_end(arguments);
    loader->error_line = line;
    return NULL;
}

static void report_syntax_error(struct loader *loader)
{
    const yaml_parser_t *parser = &loader->parser;
    size_t line = parser->problem_mark.line + 1;

    if (parser->error == YAML_MEMORY_ERROR)
        out_of_memory();
    if (parser->error == YAML_READER_ERROR)
        fail(loader, bytes_line_at(loader->text, parser->problem_offset), "%s", parser->problem);
    else if (!parser->context)
        fail(loader, line, "%s", parser->problem);
    else if (parser->context_mark.line + 1 == line)
        fail(loader, line, "%s %s", parser->problem, parser->context);
    else
        fail(loader, line, "%s %s that starts on line %zu", parser->problem, parser->context,
             parser->context_mark.line + 1);
}

static bool advance(struct loader *loader)
{
    yaml_event_delete(&loader->event);
    if (yaml_parser_parse(&loader->parser, &loader->event))
        return true;
    report_syntax_error(loader);
    return false;
}

static bool tag_is(const yaml_char_t *tag, const char *name)
{
    const char *text = (const char *)tag;

    return text && bytes_starts_with(bytes_of(text), BYTES(STANDARD_TAG)) &&
           strcmp(text + strlen(STANDARD_TAG), name) == 0;
}

static bool is_untagged(const yaml_char_t *tag)
{
    return !tag || strcmp((const char *)tag, "!") == 0;
}

/*
 * Errors name no tag but Python's, and no alias or anchor: an unquoted password that starts with !, * or & is
 * read as one.
 */
static struct value *refuse_tag(struct loader *loader, const yaml_char_t *tag)
{
    if (tag && strstr((const char *)tag, ":python/"))
        return fail(loader, event_line(loader), "cannot make a value with the tag '%s' from this", tag);
    return fail(loader, event_line(loader), "cannot make a value with the tag that this has");
}

static struct value *as_binary(struct arena *arena, struct bytes text)
{
    struct bytes raw;

    return base64_decode(arena, text, &raw) ? value_bytes(arena, raw) : NULL;
}

static struct value *as_float(struct arena *arena, const struct value *plain)
{
    if (!value_is(plain, VALUE_TEXT))
        return plain->type > VALUE_BOOL ? value_float(arena, value_number(plain, 0)) : NULL;

    char *end;
    double real = strtod(plain->text.data, &end);

    return end == plain->text.data + plain->text.len ? value_float(arena, real) : NULL;
}

/* NULL for a tag that is unknown, or does not fit the text. */
static struct value *tagged_scalar(struct arena *arena, const yaml_char_t *tag, struct bytes text)
{
    if (is_untagged(tag) || tag_is(tag, "str") || tag_is(tag, "python/unicode") || tag_is(tag, "timestamp"))
        return value_string(arena, text);
    if (tag_is(tag, "binary"))
        return as_binary(arena, text);
    if (tag_is(tag, "null"))
        return value_null();

    struct value *plain = yaml_plain_scalar(arena, text);

    if (tag_is(tag, "float"))
        return as_float(arena, plain);
    if (tag_is(tag, "int"))
        return plain->type == VALUE_INT || plain->type == VALUE_BIG_INT ? plain : NULL;
    return tag_is(tag, "bool") && plain->type == VALUE_BOOL ? plain : NULL;
}

static struct bytes scalar_text(const yaml_event_t *event)
{
    return (struct bytes){(const char *)event->data.scalar.value, event->data.scalar.length};
}

static struct value *read_scalar(struct loader *loader)
{
    const yaml_event_t *event = &loader->event;

    /* With a sign, it is octal to Salt too. */
    if (loader->reads_octal && event->data.scalar.plain_implicit &&
        bytes_starts_with(scalar_text(event), BYTES("0")) &&
        yaml_plain_scalar(loader->arena, scalar_text(event))->type != VALUE_TEXT)
        return yaml_plain_scalar(
            loader->arena, bytes_of(arena_printf(loader->arena, "+%.*s", BYTES_ARGS(scalar_text(event)))));
    if (event->data.scalar.plain_implicit)
        return yaml_plain_scalar(loader->arena, scalar_text(event));

    struct value *value = tagged_scalar(loader->arena, event->data.scalar.tag, scalar_text(event));

    return value ? value : refuse_tag(loader, event->data.scalar.tag);
}

static bool reach_depth(struct loader *loader, int depth)
{
    if (depth > loader->deepest)
        loader->deepest = depth;
    if ((size_t)depth <= limits_in_force.nesting)
        return true;
    fail(loader, event_line(loader), "the data is nested more than %zu levels deep (max_nesting)",
         limits_in_force.nesting);
    return false;
}

/* An alias is a copy, so that merging into one place does not change the other. */
static struct value *read_alias(struct loader *loader, int depth)
{
    const char *name = (const char *)loader->event.data.alias.anchor;
    struct value *original = map_get(loader->anchors, name);

    if (!original)
        return fail(loader, event_line(loader), "found undefined alias");
    if (!reach_depth(loader, depth + (int)map_get(loader->heights, name)->integer))
        return NULL;

    size_t before = arena_size(loader->arena);
    struct value *copy = value_copy(loader->arena, original);

    loader->alias_bytes += arena_size(loader->arena) - before;
    if (loader->alias_bytes > limits_in_force.yaml_alias_bytes)
        return fail(loader, event_line(loader), "aliases expand to more than %g MiB (max_yaml_alias_bytes)",
                    (double)limits_in_force.yaml_alias_bytes / (1 << 20));
    return loader->spellings ? original : copy;
}

static struct value *read_node(struct loader *loader, int depth);

static struct value *read_list(struct loader *loader, int depth)
{
    const yaml_char_t *tag = loader->event.data.sequence_start.tag;
    struct value *list = value_list(loader->arena);

    if (!is_untagged(tag) && !tag_is(tag, "seq"))
        return refuse_tag(loader, tag);
    while (advance(loader)) {
        if (loader->event.type == YAML_SEQUENCE_END_EVENT)
            return list;

        struct value *item = read_node(loader, depth + 1);

        if (!item)
            return NULL;
        list_append(list, item);
    }
    return NULL;
}

/* Of several maps in a list, the first has the last word. */
static bool inherit(struct loader *loader, struct value *inherited, struct value *source, size_t line)
{
    bool several = source->type == VALUE_LIST;

    for (size_t i = several ? source->count : 1; i-- > 0;) {
        const struct value *map = several ? source->items[i] : source;

        if (map->type != VALUE_MAP)
            return fail(loader, line, "expected a mapping or a list of mappings for merging") != NULL;
        map_update(inherited, map);
    }
    return true;
}

static struct value *after_inherited(struct arena *arena, const struct value *inherited, struct value *own)
{
    struct value *map = value_map(arena);

    for (size_t i = 0; i < inherited->count; i++) {
        if (!map_find(own, inherited->entries[i].key))
            map_put(map, inherited->entries[i].key, inherited->entries[i].value);
    }
    map_update(map, own);
    return map;
}

static bool at_merge_key(const yaml_event_t *event)
{
    return event->type == YAML_SCALAR_EVENT && event->data.scalar.plain_implicit &&
           bytes_is(scalar_text(event), "<<");
}

static struct value *read_key(struct loader *loader, const struct value *map, int depth)
{
    size_t line = event_line(loader);
    struct value *key = read_node(loader, depth + 1);

    if (!key)
        return NULL;
    if (key->type == VALUE_LIST || key->type == VALUE_MAP)
        return fail(loader, line, "found unacceptable key: a %s cannot be one", value_type_name(key));
    if (map_find(map, key) && !loader->is_yamlex)
        return fail(loader, line, "found conflicting ID '%s'", value_str(loader->arena, key));
    if (loader->key_lines && depth == 0)
        map_put(loader->key_lines, key, value_int(loader->key_lines->arena, (int64_t)line));
    return key;
}

static yaml_char_t **tag_of(yaml_event_t *event)
{
    if (event->type == YAML_SCALAR_EVENT)
        return &event->data.scalar.tag;
    if (event->type == YAML_SEQUENCE_START_EVENT)
        return &event->data.sequence_start.tag;
    return event->type == YAML_MAPPING_START_EVENT ? &event->data.mapping_start.tag : NULL;
}

/* Takes one of yamlex's tags off the event, which then reads as if it had none. */
static bool take_tag(struct loader *loader, const char *name)
{
    yaml_event_t *event = &loader->event;
    yaml_char_t **tag = loader->is_yamlex ? tag_of(event) : NULL;

    if (!tag || !*tag || strcmp((const char *)*tag, name) != 0)
        return false;
    free(*tag);
    *tag = NULL;
    if (event->type == YAML_SCALAR_EVENT)
        event->data.scalar.plain_implicit = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    return true;
}

/* A scalar stands for a list of one, and None for an empty one. */
static struct value *as_aggregate(struct arena *arena, struct value *value)
{
    struct value *container =
        value->type == VALUE_LIST || value->type == VALUE_MAP ? value : value_list(arena);

    if (container != value && !value_is_none(value))
        list_append(container, value);
    container->aggregates = true;
    return container;
}

static bool read_entry(struct loader *loader, struct value *map, struct value *inherited, int depth)
{
    size_t line = event_line(loader);
    bool resets = take_tag(loader, "!reset");
    bool aggregates = take_tag(loader, "!aggregate");
    bool merge = at_merge_key(&loader->event);
    struct value *key = merge ? value_null() : read_key(loader, map, depth);
    struct value *value = key && advance(loader) ? read_node(loader, depth + 1) : NULL;

    if (!value)
        return false;
    if (merge)
        return inherit(loader, inherited, value, line);
    if (aggregates)
        value = as_aggregate(loader->arena, value);
    map_put(map, key,
            loader->is_yamlex && !resets ? value_aggregate(loader->arena, map_find(map, key), value) : value);
    return true;
}

static struct value *read_map(struct loader *loader, int depth)
{
    const yaml_char_t *tag = loader->event.data.mapping_start.tag;
    bool is_set = tag_is(tag, "set");
    struct value *map = value_map(loader->arena);
    struct value inherited = *map;

    if (!is_untagged(tag) && !is_set && !tag_is(tag, "map") && !tag_is(tag, "omap"))
        return refuse_tag(loader, tag);
    for (;;) {
        if (!advance(loader))
            return NULL;
        if (loader->event.type == YAML_MAPPING_END_EVENT)
            break;
        if (!read_entry(loader, map, &inherited, depth))
            return NULL;
    }
    if (inherited.count)
        map = after_inherited(loader->arena, &inherited, map);
    return is_set ? map_keys(loader->arena, map) : map;
}

static struct value *read_content(struct loader *loader, int depth)
{
    if (take_tag(loader, "!aggregate")) {
        struct value *value = read_content(loader, depth);

        return value ? as_aggregate(loader->arena, value) : NULL;
    }
    take_tag(loader, "!reset");
    if (loader->event.type == YAML_ALIAS_EVENT)
        return read_alias(loader, depth);
    if (loader->event.type == YAML_SCALAR_EVENT)
        return read_scalar(loader);
    if (!reach_depth(loader, depth + 1))
        return NULL;
    return loader->event.type == YAML_SEQUENCE_START_EVENT ? read_list(loader, depth)
                                                           : read_map(loader, depth);
}

static const char *anchor_of(const yaml_event_t *event)
{
    switch (event->type) {
    case YAML_SCALAR_EVENT:
        return (const char *)event->data.scalar.anchor;
    case YAML_SEQUENCE_START_EVENT:
        return (const char *)event->data.sequence_start.anchor;
    case YAML_MAPPING_START_EVENT:
        return (const char *)event->data.mapping_start.anchor;
    default:
        return NULL;
    }
}

static struct value *read_spelled(struct loader *loader, int depth)
{
    const yaml_event_t *event = &loader->event;
    struct spelling spelling = {0};

    if (!loader->spellings || event->type == YAML_ALIAS_EVENT)
        return read_content(loader, depth);
    if (anchor_of(event))
        spelling.anchor = arena_copy(loader->arena, bytes_of(anchor_of(event)));
    if (event->type == YAML_SCALAR_EVENT) {
        spelling.text = (struct bytes){arena_copy(loader->arena, scalar_text(event)), scalar_text(event).len};
        spelling.style = (int)event->data.scalar.style;
        if (event->data.scalar.tag)
            spelling.tag = arena_copy(loader->arena, bytes_of((const char *)event->data.scalar.tag));
    } else if (event->type == YAML_MAPPING_START_EVENT && tag_is(event->data.mapping_start.tag, "set")) {
        return fail(loader, event_line(loader), "a set cannot be written back as it is");
    }

    const struct value *value = read_content(loader, depth);

    return value ? spelling_attach(loader->spellings, value, spelling) : NULL;
}

/* Starts at the node's first event, and stops at its last. `depth` counts the containers around it. */
static struct value *read_node(struct loader *loader, int depth)
{
    const char *anchor = anchor_of(&loader->event);

    if (!anchor)
        return read_spelled(loader, depth);
    if (map_get(loader->anchors, anchor))
        return fail(loader, event_line(loader), "found duplicate anchor");

    struct value *name = value_text(loader->arena, anchor);
    int deepest_outside = loader->deepest;

    loader->deepest = depth;

    struct value *value = read_spelled(loader, depth);

    if (!value)
        return NULL;
    map_put(loader->anchors, name, value);
    map_put(loader->heights, name, value_int(loader->arena, loader->deepest - depth));
    if (deepest_outside > loader->deepest)
        loader->deepest = deepest_outside;
    return value;
}

/* Moves past an event that says nothing, to the one after it. */
static bool advance_twice(struct loader *loader)
{
    bool first = advance(loader);

    return first && advance(loader);
}

static struct value *read_stream(struct loader *loader)
{
    if (!advance_twice(loader))
        return NULL;
    if (loader->event.type == YAML_STREAM_END_EVENT)
        return value_null();

    struct value *document = advance(loader) ? read_node(loader, 0) : NULL;

    if (!document || !advance_twice(loader))
        return NULL;
    if (loader->event.type != YAML_STREAM_END_EVENT)
        return fail(loader, event_line(loader), "expected a single document, but found another");
    return document;
}

static struct value *load(struct loader *loader)
{
    if (!yaml_parser_initialize(&loader->parser))
        out_of_memory();
    yaml_parser_set_input_string(&loader->parser, (const unsigned char *)bytes_from(loader->text, 0).data,
                                 loader->text.len);
    loader->anchors = value_map(loader->arena);
    loader->heights = value_map(loader->arena);

    struct value *document = read_stream(loader);

    yaml_event_delete(&loader->event);
    yaml_parser_delete(&loader->parser);
    return document;
}

struct value *yaml_load_located(struct arena *arena, struct bytes text, size_t *error_line, struct error *err)
{
    struct loader loader = {.arena = arena, .text = text, .err = err};
    struct value *document = load(&loader);

    *error_line = loader.error_line;
    return document;
}

struct value *yamlex_load_located(struct arena *arena, struct bytes text, size_t *error_line,
                                  struct error *err)
{
    struct loader loader = {.arena = arena, .text = text, .is_yamlex = true, .err = err};
    struct value *document = load(&loader);

    *error_line = loader.error_line;
    return document;
}

static struct value *load_named(struct loader *loader, const char *name)
{
    struct value *document = load(loader);

    if (!document)
        error_format_prefix(loader->err, "%s, line %zu", name, loader->error_line);
    return document;
}

struct value *yaml_load_with_lines(struct arena *arena, struct bytes text, const char *name,
                                   struct value *lines, struct error *err)
{
    return load_named(&(struct loader){arena, text, .key_lines = lines, .err = err}, name);
}

struct value *yaml_load_foreign(struct arena *arena, struct bytes text, const char *name,
                                struct value *spellings, struct error *err)
{
    return load_named(&(struct loader){arena, text, .reads_octal = true, .spellings = spellings, .err = err},
                      name);
}

struct value *yaml_load(struct arena *arena, struct bytes text, const char *name, struct error *err)
{
    return yaml_load_with_lines(arena, text, name, NULL, err);
}
