#include "common/value/merge.h"

void list_add_missing(struct value *list, const struct value *more)
{
    struct arena *scratch = arena_new();
    struct value *present = value_map(scratch);
    size_t count = more->count;

    for (size_t i = 0; i < list->count; i++)
        map_put(present, list->items[i], value_null());
    for (size_t i = 0; i < count; i++) {
        if (!map_find(present, more->items[i]))
            list_append(list, more->items[i]);
    }
    arena_free(scratch);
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
            list_add_missing(old, entry.value);
        else
            map_put(base, entry.key, entry.value);
    }
}

void map_merge(struct value *base, const struct value *over, bool merge_lists)
{
    merge_at(base, over, merge_lists, 0);
}

static void aggregate_entries(struct value *into, const struct value *base, const struct value *over)
{
    for (size_t i = 0; i < over->count; i++)
        map_put(into, over->entries[i].key,
                value_aggregate(into->arena, map_find(base, over->entries[i].key), over->entries[i].value));
}

/* `over` is a copy or was parsed, and so no deeper than VALUE_MAX_DEPTH. */
struct value *value_aggregate(struct arena *arena, const struct value *base, const struct value *over)
{
    bool joins = value_is(base, over->type) && base->aggregates && over->aggregates;

    if (!joins && !(value_is(base, VALUE_MAP) && over->type == VALUE_MAP))
        return (struct value *)over;

    struct value *both = over->type == VALUE_MAP ? value_map(arena) : value_list(arena);

    both->aggregates = over->aggregates;
    both->ordered = over->ordered;
    if (over->type == VALUE_LIST) {
        list_extend(both, base);
        list_add_missing(both, over);
        return both;
    }
    if (joins)
        map_update(both, base);
    aggregate_entries(both, base, over);
    return both;
}

bool merge_options_parse(struct merge_options *merging, const char *name, bool merge_lists, struct error *err)
{
    static const struct {
        const char *name;
        enum merge_strategy strategy;
    } strategies[] = {
        {"smart", MERGE_RECURSE},       {"recurse", MERGE_RECURSE},     {"none", MERGE_RECURSE},
        {"overwrite", MERGE_OVERWRITE}, {"aggregate", MERGE_AGGREGATE}, {"list", MERGE_LIST},
    };

    for (size_t i = 0; i < COUNT_OF(strategies); i++) {
        if (strcmp(name, strategies[i].name) == 0) {
            *merging =
                (struct merge_options){strategies[i].strategy, merge_lists && strcmp(name, "none") != 0};
            return true;
        }
    }
    return error_set(
        err, "there is no merge strategy '%s'; there are smart, recurse, overwrite, aggregate and list",
        name);
}

static void pair_up(struct value *base, const struct value *over)
{
    for (size_t i = 0; i < base->count; i++) {
        const struct value *other = map_find(over, base->entries[i].key);
        struct value *pair = value_list(base->arena);

        if (!other)
            continue;
        list_append(pair, base->entries[i].value);
        list_append(pair, other);
        base->entries[i].value = pair;
    }
}

void map_merge_by(struct value *base, const struct value *over, struct merge_options merging)
{
    const struct value *copy = value_copy(base->arena, over);

    if (merging.strategy == MERGE_RECURSE)
        map_merge(base, copy, merging.merge_lists);
    else if (merging.strategy == MERGE_OVERWRITE)
        map_update(base, copy);
    else if (merging.strategy == MERGE_AGGREGATE)
        aggregate_entries(base, base, copy);
    else
        pair_up(base, copy);
}
