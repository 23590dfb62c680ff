/* The methods of dicts. */
#include "render/jinja/builtins/tables.h"

#include "common/value/print.h"
#include "render/jinja/copy_on_write.h"
#include "render/jinja/iterator.h"

static const struct value no_default = {.type = VALUE_NULL};

static struct value *changing(const struct use *use)
{
    copy_on_write_prepare(use->render, use->subject);
    return use->subject;
}

static struct value *checked_key(const struct use *use)
{
    struct value *key = use_value(use, "key");

    return object_check_key(use->render, key) ? key : NULL;
}

static struct value *method_get(const struct use *use)
{
    const struct value *key = checked_key(use);
    struct value *found = map_find(use->subject, key);

    return found || !key ? found : use_value(use, "default");
}

static struct value *method_setdefault(const struct use *use)
{
    struct value *value = method_get(use);

    if (value)
        map_put(changing(use), use_value(use, "key"), value);
    return value;
}

static struct value *method_pop(const struct use *use)
{
    const struct value *key = checked_key(use);
    struct value *fallback = use_value(use, "default");

    if (!key)
        return NULL;
    if (map_find(use->subject, key))
        return map_delete(changing(use), key);
    return fallback != &no_default ? fallback
                                   : use_fail(use, "there is no key %s", value_repr(use->arena, key));
}

static struct value *method_popitem(const struct use *use)
{
    if (!use->subject->count)
        return use_fail(use, "the dict is empty");

    const struct value *key = use->subject->entries[use_flag(use, "last") ? use->subject->count - 1 : 0].key;

    return object_pair(use->render, key, map_delete(changing(use), key));
}

struct value *dicts_items(const struct use *use)
{
    struct value *items = value_list(use->arena);

    for (size_t i = 0; i < use->subject->count; i++)
        list_append(items,
                    object_pair(use->render, use->subject->entries[i].key, use->subject->entries[i].value));
    return object_flavored(items, FLAVOR_ITEMS);
}

static struct value *method_keys(const struct use *use)
{
    return object_flavored(map_keys(use->arena, use->subject), FLAVOR_KEYS);
}

static struct value *method_values(const struct use *use)
{
    return object_flavored(map_values(use->arena, use->subject), FLAVOR_VALUES);
}

bool dicts_update(struct render *render, struct value *map, struct value *more)
{
    copy_on_write_prepare(render, map);
    if (more->type == VALUE_MAP) {
        map_update(map, more);
        return true;
    }

    const struct value *pairs = iterator_items(render, more);

    for (size_t i = 0; pairs && i < pairs->count; i++) {
        const struct value *pair = iterator_items(render, pairs->items[i]);

        if (pair && pair->count != 2)
            return error_set(render->err, "a dict is made of pairs, but item %zu has %u parts", i,
                             pair->count);
        if (!pair || !object_check_key(render, pair->items[0]))
            return false;
        map_put(map, pair->items[0], pair->items[1]);
    }
    return pairs != NULL;
}

bool dicts_update_from(const struct use *use, struct value *map)
{
    const struct value *args = use_value(use, "args");

    if (args->count > 1)
        return use_fail(use, "takes at most 1 positional argument, not %u", args->count);
    return (!args->count || dicts_update(use->render, map, args->items[0])) &&
           dicts_update(use->render, map, use_value(use, "kwargs"));
}

static struct value *method_update(const struct use *use)
{
    return dicts_update_from(use, use->subject) ? value_null() : NULL;
}

static struct value *method_copy(const struct use *use)
{
    struct value *copy = value_map(use->arena);

    copy->ordered = use->subject->ordered;
    map_update(copy, use->subject);
    return copy;
}

static struct value *method_clear(const struct use *use)
{
    struct value *empty = value_map(use->arena);

    empty->ordered = use->subject->ordered;
    *changing(use) = *empty;
    return value_null();
}

static struct value *method_fromkeys(const struct use *use)
{
    const struct value *keys = use_value(use, "iterable");
    struct value *map = value_map(use->arena);

    for (size_t i = 0; i < keys->count; i++) {
        if (!object_check_key(use->render, keys->items[i]))
            return NULL;
        map_put(map, keys->items[i], use_value(use, "value"));
    }
    return map;
}

#define KEY_AND_DEFAULT WITH({"key", TAKES_ANY}, {"default", TAKES_ANY, OR_NONE})

const struct builtin dict_methods[] = {
    {"get", method_get, TAKES_ANY, KEY_AND_DEFAULT},
    {"items", dicts_items},
    {"keys", method_keys},
    {"values", method_values},
    {"update", method_update, TAKES_ANY, WITH(REST, KEYWORDS)},
    {"setdefault", method_setdefault, TAKES_ANY, KEY_AND_DEFAULT},
    {"pop", method_pop, TAKES_ANY, WITH({"key", TAKES_ANY}, {"default", TAKES_ANY, &no_default})},
    {"popitem", method_popitem, TAKES_ANY, WITH({"last", TAKES_FLAG, OR_BOOL(true)})},
    {"copy", method_copy},
    {"clear", method_clear},
    {"fromkeys", method_fromkeys, TAKES_ANY, WITH({"iterable", TAKES_ITEMS}, {"value", TAKES_ANY, OR_NONE})},
    {0},
};
