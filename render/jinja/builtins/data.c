/* Salt's filters for nested data. */
#include "render/jinja/builtins/tables.h"

#include <strings.h>

#include "common/pattern/filter.h"
#include "common/value/path.h"
#include "render/jinja/copy_on_write.h"
#include "render/jinja/iterator.h"
#include "render/jinja/show.h"
#include "render/jinja/undefined.h"

enum dict_key_change {
    KEY_SET,
    KEY_UPDATE,
    KEY_APPEND,
    KEY_EXTEND,
};

static struct value *filter_items(const struct use *use)
{
    if (undefined_is(use->subject))
        return generator_of(use->render, value_list(use->arena));
    if (use->subject->type != VALUE_MAP)
        return use_fail(use, "its input must be a dict, not %s", object_type_name(use->subject));
    return generator_of(use->render, dicts_items(use));
}

/* The key is a path, a number, or a list of steps. */
static struct value *filter_traverse(const struct use *use)
{
    struct value *key = use_value(use, "key");
    bool is_list = key->type == VALUE_LIST;
    struct value *found = use->subject;

    for (size_t i = 0; found && i < (is_list ? key->count : 1); i++) {
        const struct value *path = show_as_text(use->render, is_list ? key->items[i] : key);

        if (!path)
            return NULL;
        found = value_at_path(found, path->text, is_list ? BYTES("\0") : use_text(use, "delimiter"));
    }
    return found ? found : use_value(use, "default");
}

static struct value *new_dict(const struct use *use)
{
    struct value *map = value_map(use->arena);

    map->ordered = use_flag(use, "ordered_dict");
    return map;
}

/* Makes dicts along all but the last step of `keys`. */
static struct value *innermost_dict(const struct use *use, struct value **last_key)
{
    struct bytes rest = use_text(use, "keys");
    struct value *map = use->subject;

    for (;;) {
        struct bytes step;
        bool more = bytes_cut(rest, use_text(use, "delimiter"), &step, &rest);

        *last_key = value_string(use->arena, step);
        copy_on_write_prepare(use->render, map);
        if (!more)
            return map;
        if (!value_is(map_find(map, *last_key), VALUE_MAP))
            map_put(map, *last_key, new_dict(use));
        map = map_find(map, *last_key);
    }
}

static bool add_to(const struct use *use, struct value *container, struct value *value)
{
    if (use->variant == KEY_UPDATE ? container->type != VALUE_MAP : !object_is_list(container))
        return use_fail(use, "the last key holds a %s", object_type_name(container));
    if (use->variant == KEY_UPDATE)
        return dicts_update(use->render, container, value);
    copy_on_write_prepare(use->render, container);
    if (use->variant == KEY_APPEND) {
        list_append(container, value);
        return true;
    }
    value = iterator_items(use->render, value);
    if (value)
        list_extend(container, value);
    return value != NULL;
}

static struct value *filter_change_key(const struct use *use)
{
    if (!use_text(use, "delimiter").len)
        return use_fail(use, "the delimiter is empty");

    struct value *key;
    struct value *map = innermost_dict(use, &key);

    if (use->variant == KEY_SET) {
        map_put(map, key, use_value(use, "value"));
        return use->subject;
    }
    if (value_is_none(map_find(map, key)))
        map_put(map, key, use->variant == KEY_UPDATE ? new_dict(use) : value_list(use->arena));
    return add_to(use, map_find(map, key), use_value(use, "value")) ? use->subject : NULL;
}

static struct value *two_entries(struct arena *arena, const char *name, const struct value *value,
                                 const char *other_name, const struct value *other)
{
    struct value *map = value_map(arena);

    map_set(map, name, value);
    map_set(map, other_name, other);
    return map;
}

static struct value *filter_compare_dicts(const struct use *use)
{
    const struct value *old = use->subject;
    const struct value *new = use_value(use, "new");
    const struct value *absent = value_text(use->arena, "");
    struct value *changes = value_map(use->arena);

    for (size_t i = 0; i < new->count; i++) {
        const struct entry *entry = &new->entries[i];
        const struct value *before = map_find(old, entry->key);

        if (!value_equal(before, entry->value))
            map_put(changes, entry->key,
                    two_entries(use->arena, "old", before ? before : absent, "new", entry->value));
    }
    for (size_t i = 0; i < old->count; i++) {
        if (!map_find(new, old->entries[i].key))
            map_put(changes, old->entries[i].key,
                    two_entries(use->arena, "new", absent, "old", old->entries[i].value));
    }
    return changes;
}

static struct value *filter_to_entries(const struct use *use)
{
    const struct value *data = use->subject;
    struct value *entries = value_list(use->arena);
    bool is_map = data->type == VALUE_MAP;

    if (!is_map && !object_is_list(data))
        return use_fail(use, "its input must be a dict or a list, not %s", object_type_name(data));
    for (uint32_t i = 0; i < data->count; i++) {
        const struct value *key = is_map ? data->entries[i].key : value_int(use->arena, i);

        list_append(entries, two_entries(use->arena, "key", key, "value",
                                         is_map ? data->entries[i].value : data->items[i]));
    }
    return entries;
}

/* In any case of letters; None if it is missing. */
static struct value *field_of(const struct value *entry, const char *name)
{
    for (size_t i = 0; entry->type == VALUE_MAP && i < entry->count; i++) {
        struct bytes key = value_content(entry->entries[i].key);

        if (key.len == strlen(name) && strncasecmp(key.data, name, key.len) == 0)
            return entry->entries[i].value;
    }
    return value_null();
}

static struct value *filter_from_entries(const struct use *use)
{
    struct value *map = value_map(use->arena);

    for (size_t i = 0; i < use->subject->count; i++) {
        const struct value *entry = use->subject->items[i];
        const struct value *key = field_of(entry, value_truthy(field_of(entry, "key")) ? "key" : "name");

        if (!object_check_key(use->render, key))
            return NULL;
        if (value_truthy(key))
            map_put(map, key, field_of(entry, "value"));
    }
    return map;
}

static struct value *filter_check_whitelist_blacklist(const struct use *use)
{
    const struct value *whitelist = use_value(use, "whitelist");
    const struct value *blacklist = use_value(use, "blacklist");

    return value_bool(filter_allows(use->subject->text, value_truthy(whitelist) ? whitelist : NULL,
                                    value_truthy(blacklist) ? blacklist : NULL));
}

/* A copy in which all text is bytes. */
static struct value *encoded(struct arena *arena, struct value *value)
{
    if (value->type != VALUE_LIST && value->type != VALUE_MAP)
        return value->type == VALUE_TEXT ? value_bytes(arena, value->text) : value;

    struct value *copy = value->type == VALUE_MAP ? value_map(arena) : value_list(arena);

    for (size_t i = 0; i < value->count; i++) {
        if (value->type == VALUE_MAP)
            map_put(copy, encoded(arena, value->entries[i].key), encoded(arena, value->entries[i].value));
        else
            list_append(copy, encoded(arena, value->items[i]));
    }
    return copy;
}

static struct value *filter_encode(const struct use *use)
{
    return encoded(use->arena, use->subject);
}

#define DELIMITER                                                                                            \
    {                                                                                                        \
        "delimiter", TAKES_TEXT, OR_TEXT(":")                                                                \
    }
#define KEY_CHANGE WITH({"keys", TAKES_TEXT}, {"value", TAKES_ANY}, DELIMITER, FLAG("ordered_dict"))

const struct builtin data_filters[] = {
    {"items", filter_items, TAKES_ANY},
    {"traverse", filter_traverse, TAKES_DEFINED,
     WITH({"key", TAKES_DEFINED}, {"default", TAKES_ANY, OR_NONE}, DELIMITER)},
    {"set_dict_key_value", filter_change_key, TAKES_MAP, KEY_CHANGE, KEY_SET},
    {"update_dict_key_value", filter_change_key, TAKES_MAP, KEY_CHANGE, KEY_UPDATE},
    {"append_dict_key_value", filter_change_key, TAKES_MAP, KEY_CHANGE, KEY_APPEND},
    {"extend_dict_key_value", filter_change_key, TAKES_MAP, KEY_CHANGE, KEY_EXTEND},
    {"compare_dicts", filter_compare_dicts, TAKES_MAP, WITH({"new", TAKES_MAP})},
    {"to_entries", filter_to_entries, TAKES_DEFINED},
    {"from_entries", filter_from_entries, TAKES_ITEMS},
    {"check_whitelist_blacklist", filter_check_whitelist_blacklist, TAKES_SHOWN,
     WITH({"whitelist", TAKES_DATA, OR_NONE}, {"blacklist", TAKES_DATA, OR_NONE})},
    {"json_encode_dict", filter_encode, TAKES_DATA},
    {"json_encode_list", filter_encode, TAKES_DATA},
    {"json_decode_dict", filter_encode, TAKES_DATA},
    {"json_decode_list", filter_encode, TAKES_DATA},
    {0},
};
