/* A template's lines are not those of the YAML that it makes, so keys are looked for in its own text. */
#include "pillar/explain.h"

#include "common/value/path.h"

struct key_search {
    const struct value *steps;
    size_t indents[VALUE_MAX_DEPTH]; /* of the keys that enclose the present line */
    size_t depth;
    size_t matched; /* how many of those are the path's */
    size_t best;
    struct value *lines;
};

static struct bytes unquoted(struct bytes key)
{
    bool quoted = key.len >= 2 && strchr("'\"", key.data[0]) && key.data[key.len - 1] == key.data[0];

    return quoted ? bytes_slice(key, 1, key.len - 1) : key;
}

static void note_match(struct key_search *search, size_t number)
{
    search->matched++;
    if (search->matched > search->best)
        search->lines = value_list(search->lines->arena);
    if (search->matched >= search->best) {
        search->best = search->matched;
        list_append(search->lines, value_int(search->lines->arena, (int64_t)number));
    }
}

static void take_line(struct key_search *search, struct bytes line, size_t number)
{
    size_t indent = 0;
    struct bytes key;
    struct bytes rest;

    while (indent < line.len && strchr(" -", line.data[indent]))
        indent++;
    line = bytes_from(line, indent);
    if (!bytes_cut(line, BYTES(":"), &key, &rest) || bytes_starts_with(line, BYTES("#")) ||
        bytes_starts_with(line, BYTES("{%")) || bytes_starts_with(line, BYTES("{#")))
        return;
    while (search->depth && search->indents[search->depth - 1] >= indent)
        search->depth--;
    if (search->matched > search->depth)
        search->matched = search->depth;

    bool on_path = search->matched == search->depth && search->depth < search->steps->count;
    key = unquoted(bytes_trim(key));

    /* A key that an expression makes may be the one. */
    if (on_path &&
        (bytes_equal(key, search->steps->items[search->depth]->text) || memmem(key.data, key.len, "{{", 2)))
        note_match(search, number);
    if (search->depth < COUNT_OF(search->indents))
        search->indents[search->depth++] = indent;
}

static struct value *lines_that_name(struct arena *arena, struct bytes text, struct bytes path)
{
    struct key_search search = {list_split(arena, path, BYTES(":")), .lines = value_list(arena)};
    struct bytes line;

    text = bytes_without_bom(text);
    for (size_t number = 1; text.len; number++) {
        bytes_cut(text, BYTES("\n"), &line, &text);
        take_line(&search, line, number);
    }
    return search.lines;
}

/* NULL if it says nothing about the key. */
static struct value *describe_origin(struct arena *arena, const struct value *origin, struct bytes path)
{
    struct bytes mount = value_content(map_get(origin, "mount"));
    const struct value *data = map_get(origin, "data");
    struct value *source = MAP_PICK(arena, origin, "ext_pillar", "sls", "saltenv", "file");

    if (mount.len)
        data = value_under_path(arena, bytes_slice(mount, 0, mount.len - 1), BYTES(":"), data);
    data = value_at_path(data, path, BYTES(":"));
    if (!data)
        return NULL;
    if (map_get(origin, "text"))
        map_set(source, "lines",
                lines_that_name(arena, map_get(origin, "text")->text, bytes_from(path, mount.len)));
    map_set(source, "value", data);
    return source;
}

struct value *pillar_explain(struct arena *arena, const struct value *pillar, const struct value *origins,
                             struct bytes path)
{
    const struct value *value = value_at_path(pillar, path, BYTES(":"));
    struct value *account = value_map(arena);
    struct value *sources = value_list(arena);

    for (size_t i = 0; i < origins->count; i++) {
        const struct value *source = describe_origin(arena, origins->items[i], path);

        if (source)
            list_append(sources, source);
    }
    if (value)
        map_set(account, "value", value);
    if (map_get(pillar, "_errors"))
        map_set(account, "errors", map_get(pillar, "_errors"));
    map_set(account, "sources", sources);
    return account;
}
