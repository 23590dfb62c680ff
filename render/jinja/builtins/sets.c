/* Salt's filters that treat lists as sets. They keep the order in which items first appear. */
#include "render/jinja/builtins/tables.h"

#include "render/jinja/iterator.h"

/* Which items a result keeps. */
enum {
    KEEPS_LEFT_ONLY = 1 << 0,
    KEEPS_SHARED = 1 << 1,
    KEEPS_RIGHT_ONLY = 1 << 2,
};

/* A map with the items as its keys. */
static struct value *members_of(struct render *render, struct value *iterable)
{
    const struct value *items = iterator_items(render, iterable);
    struct value *members = value_map(render->arena);

    for (size_t i = 0; items && i < items->count; i++)
        map_put(members, items->items[i], value_null());
    return items ? members : NULL;
}

/* Given what Python can hash, such as text, a tuple or a generator, Salt makes a real set. */
static bool makes_set(const struct value *value)
{
    return value->type != VALUE_MAP && !object_is_list(value) && value->flavor != FLAVOR_KEYS &&
           value->flavor != FLAVOR_ITEMS;
}

/* Python's sets have no set order, but small numbers come out sorted. */
static struct value *as_set(struct value *list)
{
    size_t numbers = 0;

    while (numbers < list->count && list->items[numbers]->type == VALUE_INT)
        numbers++;
    if (numbers == list->count)
        list_sort(list);
    return object_flavored(list, FLAVOR_SET);
}

static struct value *filter_unique(const struct use *use)
{
    const struct value *members = members_of(use->render, use->subject);

    if (!members)
        return NULL;
    return makes_set(use->subject) ? as_set(map_keys(use->arena, members)) : map_keys(use->arena, members);
}

static struct value *filter_combine(const struct use *use)
{
    struct value *other = use_value(use, "lst2");
    const struct value *left = members_of(use->render, use->subject);
    const struct value *right = left ? members_of(use->render, other) : NULL;
    struct value *kept = value_list(use->arena);

    if (!right)
        return NULL;
    for (size_t i = 0; i < left->count; i++) {
        if (use->variant & (map_find(right, left->entries[i].key) ? KEEPS_SHARED : KEEPS_LEFT_ONLY))
            list_append(kept, left->entries[i].key);
    }
    for (size_t i = 0; use->variant & KEEPS_RIGHT_ONLY && i < right->count; i++) {
        if (!map_find(left, right->entries[i].key))
            list_append(kept, right->entries[i].key);
    }
    return makes_set(use->subject) && makes_set(other) ? as_set(kept) : kept;
}

static void note_missing(struct render *render, struct value *changes, const char *name,
                         const struct value *items, struct value *others)
{
    const struct value *members = members_of(render, others);
    struct value *missing = value_list(render->arena);

    for (size_t i = 0; i < items->count; i++) {
        if (!map_find(members, items->items[i]))
            list_append(missing, items->items[i]);
    }
    if (missing->count)
        map_set(changes, name, missing);
}

static struct value *filter_compare_lists(const struct use *use)
{
    struct value *changes = value_map(use->arena);

    note_missing(use->render, changes, "new", use_value(use, "new"), use->subject);
    note_missing(use->render, changes, "old", use->subject, use_value(use, "new"));
    return changes;
}

#define OTHER WITH({"lst2", TAKES_DEFINED})

const struct builtin set_filters[] = {
    {"unique", filter_unique, TAKES_DEFINED},
    {"union", filter_combine, TAKES_DEFINED, OTHER, KEEPS_LEFT_ONLY | KEEPS_SHARED | KEEPS_RIGHT_ONLY},
    {"intersect", filter_combine, TAKES_DEFINED, OTHER, KEEPS_SHARED},
    {"difference", filter_combine, TAKES_DEFINED, OTHER, KEEPS_LEFT_ONLY},
    {"symmetric_difference", filter_combine, TAKES_DEFINED, OTHER, KEEPS_LEFT_ONLY | KEEPS_RIGHT_ONLY},
    {"compare_lists", filter_compare_lists, TAKES_ITEMS, WITH({"new", TAKES_ITEMS})},
    {0},
};
