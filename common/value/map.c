/* A map keeps its entries in order in an array. Past a few, a hash table of their positions finds them. */
#include "common/value/value.h"

#include <assert.h>

enum {
    FIRST_CAPACITY = 4,
    LARGEST_UNINDEXED = 16,
    SLOTS_PER_ENTRY = 2,
};

static size_t slot_count(const struct value *map)
{
    return (size_t)map->capacity * SLOTS_PER_ENTRY;
}

static bool same_key(const struct value *left, const struct value *right)
{
    if (left->type == VALUE_TEXT && right->type == VALUE_TEXT)
        return bytes_equal(left->text, right->text);
    return value_equal(left, right);
}

/* A slot holds an entry's position plus one. This finds the key's slot, or the empty one where it belongs. */
static uint32_t *find_slot(const struct value *map, const struct value *key)
{
    size_t mask = slot_count(map) - 1;
    size_t slot = value_hash(key) & mask;

    while (map->index[slot] && !same_key(map->entries[map->index[slot] - 1].key, key))
        slot = (slot + 1) & mask;
    return &map->index[slot];
}

static struct entry *find_entry(const struct value *map, const struct value *key)
{
    if (!value_is(map, VALUE_MAP) || !key)
        return NULL;
    if (map->index) {
        uint32_t slot = *find_slot(map, key);

        return slot ? &map->entries[slot - 1] : NULL;
    }
    for (size_t i = 0; i < map->count; i++) {
        if (same_key(map->entries[i].key, key))
            return &map->entries[i];
    }
    return NULL;
}

static void fill_index(struct value *map)
{
    memset(map->index, 0, slot_count(map) * sizeof *map->index);
    for (uint32_t i = 0; i < map->count; i++)
        *find_slot(map, map->entries[i].key) = i + 1;
}

static void make_room(struct value *map)
{
    if (map->entries && map->count < map->capacity)
        return;
    if (map->capacity > UINT32_MAX / 2)
        out_of_memory();
    map->capacity = map->capacity ? map->capacity * 2 : FIRST_CAPACITY;

    struct entry *entries = arena_array(map->arena, map->capacity, sizeof *entries);

    if (map->entries)
        memcpy(entries, map->entries, map->count * sizeof *entries);
    map->entries = entries;
    if (map->capacity > LARGEST_UNINDEXED) {
        map->index = arena_array(map->arena, slot_count(map), sizeof *map->index);
        fill_index(map);
    }
}

struct value *map_find(const struct value *map, const struct value *key)
{
    struct entry *entry = find_entry(map, key);

    return entry ? entry->value : NULL;
}

struct value *map_get_bytes(const struct value *map, struct bytes key)
{
    return map_find(map, &(struct value){.type = VALUE_TEXT, .text = key});
}

struct value *map_get(const struct value *map, const char *key)
{
    return map_get_bytes(map, bytes_of(key));
}

const char *map_cstring(const struct value *map, const char *key)
{
    return value_cstring(map_get(map, key));
}

void map_put(struct value *map, const struct value *key, const struct value *value)
{
    assert(map->type == VALUE_MAP && key && value);

    struct entry *entry = find_entry(map, key);

    if (!entry) {
        make_room(map);
        assert(map->entries);
        entry = &map->entries[map->count++];
        entry->key = (struct value *)key;
        if (map->index)
            *find_slot(map, key) = map->count;
    }
    entry->value = (struct value *)value;
}

void map_set(struct value *map, const char *key, const struct value *value)
{
    map_put(map, value_text(map->arena, key), value);
}

void map_set_text(struct value *map, const char *key, const char *text)
{
    map_set(map, key, value_text(map->arena, text));
}

void map_set_int(struct value *map, const char *key, int64_t integer)
{
    map_set(map, key, value_int(map->arena, integer));
}

struct value *map_within(struct value *map, const char *key)
{
    if (!map_get(map, key))
        map_set(map, key, value_map(map->arena));
    return map_get(map, key);
}

struct value *list_within(struct value *map, const char *key)
{
    if (!map_get(map, key))
        map_set(map, key, value_list(map->arena));
    return map_get(map, key);
}

void map_update(struct value *map, const struct value *more)
{
    for (size_t i = 0; i < more->count; i++)
        map_put(map, more->entries[i].key, more->entries[i].value);
}

struct value *map_delete(struct value *map, const struct value *key)
{
    struct entry *entry = find_entry(map, key);
    if (!entry)
        return NULL;

    struct value *removed = entry->value;

    map->count--;
    memmove(entry, entry + 1, (size_t)(map->entries + map->count - entry) * sizeof *entry);
    if (map->index)
        fill_index(map);
    return removed;
}

struct value *map_remove(struct value *map, const char *key)
{
    return map_delete(map, &(struct value){.type = VALUE_TEXT, .text = bytes_of(key)});
}

struct value *map_pick(struct arena *arena, const struct value *map, const char *const *keys)
{
    struct value *picked = value_map(arena);

    for (; *keys; keys++) {
        if (map_get(map, *keys))
            map_set(picked, *keys, map_get(map, *keys));
    }
    return picked;
}

struct value *map_subset(struct arena *arena, const struct value *map, const struct value *keys)
{
    struct value *subset = value_map(arena);

    for (size_t i = 0; i < keys->count; i++) {
        if (map_find(map, keys->items[i]))
            map_put(subset, keys->items[i], map_find(map, keys->items[i]));
    }
    return subset;
}

struct value *map_keys(struct arena *arena, const struct value *map)
{
    struct value *keys = value_list(arena);

    for (size_t i = 0; i < map->count; i++)
        list_append(keys, map->entries[i].key);
    return keys;
}

struct value *map_values(struct arena *arena, const struct value *map)
{
    struct value *values = value_list(arena);

    for (size_t i = 0; i < map->count; i++)
        list_append(values, map->entries[i].value);
    return values;
}

struct value *map_sorted(struct arena *arena, const struct value *map)
{
    struct value *keys = map_keys(arena, map);

    list_sort(keys);
    return map_subset(arena, map, keys);
}

const struct value *map_other_key(const struct value *map, const char *const *names)
{
    for (size_t i = 0; i < map->count; i++) {
        const char *const *name = names;

        while (*name && !value_is_text(map->entries[i].key, *name))
            name++;
        if (!*name)
            return map->entries[i].key;
    }
    return NULL;
}
