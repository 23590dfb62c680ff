#include "pillar/ext/stack/merge.h"

#include "common/value/print.h"

#define STRATEGY_KEY "__"

enum strategy {
    MERGE_LAST,
    MERGE_FIRST,
    OVERWRITE,
    REMOVE,
};

/* A map has it under the key; a list, in a map that is its first item. */
static const struct value *take_marker(struct value *data)
{
    if (data->type == VALUE_MAP)
        return map_remove(data, STRATEGY_KEY);

    const struct value *marker =
        data->type == VALUE_LIST && data->count ? map_get(data->items[0], STRATEGY_KEY) : NULL;

    if (marker)
        list_remove(data, 0);
    return marker;
}

static bool take_strategy(struct value *data, enum strategy *strategy, struct error *err)
{
    static const char *const names[] = {[MERGE_LAST] = "merge-last",
                                        [MERGE_FIRST] = "merge-first",
                                        [OVERWRITE] = "overwrite",
                                        [REMOVE] = "remove"};
    const struct value *marker = take_marker(data);

    for (*strategy = 0; *strategy < COUNT_OF(names); (*strategy)++) {
        if (!marker || value_is_text(marker, names[*strategy]))
            return true;
    }
    return error_set(err,
                     "there is no strategy '%s'; there are merge-last, merge-first, overwrite and remove",
                     value_str(data->arena, marker));
}

/* For what has nothing to be merged with. The parser has limited the depth. */
static struct value *without_markers(struct value *data)
{
    take_marker(data);
    for (size_t i = 0; data->type == VALUE_MAP && i < data->count; i++)
        without_markers(data->entries[i].value);
    return data;
}

static struct value *merge_lists(struct value *stack, struct value *over, enum strategy strategy)
{
    struct value *merged = value_list(stack->arena);

    if (strategy == MERGE_FIRST)
        list_extend(merged, over);
    for (size_t i = 0; i < stack->count; i++) {
        if (strategy != REMOVE || !list_contains(over, stack->items[i]))
            list_append(merged, stack->items[i]);
    }
    if (strategy == MERGE_LAST)
        list_extend(merged, over);
    return merged;
}

struct value *stack_merge(struct value *stack, struct value *over, struct error *err)
{
    enum strategy strategy;

    if (!value_is(stack, over->type) || (over->type != VALUE_MAP && over->type != VALUE_LIST))
        return without_markers(over);
    if (!take_strategy(over, &strategy, err))
        return NULL;
    if (strategy == OVERWRITE)
        return over->type == VALUE_MAP ? without_markers(over) : over;
    if (over->type == VALUE_LIST)
        return merge_lists(stack, over, strategy);
    for (size_t i = 0; i < over->count; i++) {
        struct entry entry = over->entries[i];
        struct value *old = map_find(stack, entry.key);

        if (strategy == REMOVE) {
            map_delete(stack, entry.key);
            continue;
        }

        const struct value *merged = old && strategy == MERGE_FIRST
                                         ? stack_merge(without_markers(entry.value), old, err)
                                         : stack_merge(old, entry.value, err);

        if (!merged)
            return NULL;
        map_put(stack, entry.key, merged);
    }
    return stack;
}
