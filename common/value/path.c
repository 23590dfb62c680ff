#include "common/value/path.h"

#include "common/format/arguments.h"

static struct value *in_embedded_map(const struct value *list, const struct value *key)
{
    struct value *found = NULL;

    for (size_t i = 0; i < list->count && !found; i++)
        found = map_find(list->items[i], key);
    return found;
}

static struct value *at_position(const struct value *list, const struct value *key)
{
    if (key->type != VALUE_INT)
        return NULL;

    int64_t position = key->integer < 0 ? key->integer + list->count : key->integer;

    return position >= 0 && position < list->count ? list->items[position] : NULL;
}

static struct value *take_step(const struct value *from, struct bytes step)
{
    bool in_list = value_is(from, VALUE_LIST);
    struct value text = {.type = VALUE_TEXT, .text = step};
    struct value *found = in_list ? in_embedded_map(from, &text) : map_find(from, &text);

    if (found || !(in_list || value_is(from, VALUE_MAP)))
        return found;

    struct arena *scratch = arena_new();
    const struct value *key = arguments_value(scratch, step);

    found = in_list ? in_embedded_map(from, key) : map_find(from, key);
    if (!found && in_list)
        found = at_position(from, key);
    arena_free(scratch);
    return found;
}

struct value *value_at_path(const struct value *root, struct bytes path, struct bytes delimiter)
{
    struct bytes step;

    if (!delimiter.len)
        return take_step(root, path);
    while (root && bytes_cut(path, delimiter, &step, &path))
        root = take_step(root, step);
    return root ? take_step(root, step) : NULL;
}

struct value *value_under_path(struct arena *arena, struct bytes path, struct bytes delimiter,
                               const struct value *value)
{
    struct value *root = value_map(arena);
    struct value *map = root;
    struct bytes step;
    struct bytes rest;

    for (int depth = 1; depth < VALUE_MAX_DEPTH && bytes_cut(path, delimiter, &step, &rest); depth++) {
        struct value *inner = value_map(arena);

        map_put(map, value_string(arena, step), inner);
        map = inner;
        path = rest;
    }
    map_put(map, value_string(arena, path), value);
    return root;
}
