/* Merging maps, by each of Salt's strategies. */
#pragma once

#include "common/base/error.h"
#include "common/value/value.h"

/*
 * Merges `over` into `base`, map within map. With `merge_lists`, a list gains the items that it lacks;
 * otherwise it is replaced, like any other value. `base` comes to share parts of `over`.
 */
void map_merge(struct value *base, const struct value *over, bool merge_lists);

/* Appends the items of `more` that `list` lacked. Repeats within `more` are kept. */
void list_add_missing(struct value *list, const struct value *more);

/*
 * yamlex's merge, which changes neither: lists or maps that both aggregate are joined, and otherwise `over`
 * wins.
 */
NEVER_NULL struct value *value_aggregate(struct arena *arena, const struct value *base,
                                         const struct value *over);

/* Salt's strategies. */
enum merge_strategy {
    MERGE_RECURSE,   /* as map_merge */
    MERGE_OVERWRITE, /* each key of `over` replaces that of `base` whole */
    MERGE_AGGREGATE, /* each key of `over` meets that of `base` in value_aggregate */
    MERGE_LIST,      /* a key that both have gets a list of the two values; the rest of `over` is dropped */
};

struct merge_options {
    enum merge_strategy strategy;
    bool merge_lists;
};

/* `name` is smart, recurse, none, overwrite, aggregate or list. */
bool merge_options_parse(struct merge_options *merging, const char *name, bool merge_lists,
                         struct error *err);
/* Merges a copy of `over` into `base`. */
void map_merge_by(struct value *base, const struct value *over, struct merge_options merging);
