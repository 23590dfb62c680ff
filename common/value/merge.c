#include "common/value/merge.h"

static void add_missing(struct value *list, const struct value *more)
{
    struct value before = *list; /* repeats within `more` are kept */
    size_t count = more->count;

    for (size_t i = 0; i < count; i++) {
        if (!list_contains(&before, more->items[i]))
            list_append(list, more->items[i]);
    }
}

static void merge_at(struct value *base, const struct value *over, bool merge_lists, int depth)
{
    for (size_t i = 0; i < over->count; i++) {
        struct entry entry = over->entries[i];
        struct value *old = map_find(base, entry.key);

        if (old == entry.value)
            continue;
        if (value_is(old, VALUE_MAP) && value_is(entry.value, VALUE_MAP) && depth < VALUE_MAX_DEPTH)
            merge_at(old, entry.value, merge_lists, depth + 1);
        else if (merge_lists && value_is(old, VALUE_LIST) && value_is(entry.value, VALUE_LIST))
            add_missing(old, entry.value);
        else
            map_put(base, entry.key, entry.value);
    }
}

void map_merge(struct value *base, const struct value *over, bool merge_lists)
{
    merge_at(base, over, merge_lists, 0);
}
