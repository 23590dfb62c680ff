#include "modules/common/filter_by.h"

#include "common/pattern/glob.h"
#include "common/value/merge.h"
#include "common/value/path.h"
#include "common/value/print.h"

static struct value *row_for(struct arena *arena, const struct value *table, const struct value *wanted)
{
    struct bytes text = bytes_of(value_str(arena, wanted));

    for (size_t i = 0; i < table->count; i++) {
        if (glob_matches(bytes_of(value_str(arena, table->entries[i].key)), text))
            return table->entries[i].value;
    }
    return NULL;
}

static struct value *choose_row(struct call *call, const struct value *wanted)
{
    const struct value *table = call_value(call, "lookup_dict");
    bool several = value_is(wanted, VALUE_LIST);
    struct value *row = wanted && !several ? row_for(call->arena, table, wanted) : NULL;

    for (size_t i = 0; several && i < wanted->count && value_is_none(row); i++)
        row = row_for(call->arena, table, wanted->items[i]);
    if (value_is_none(row))
        row = map_find(table, call_value(call, "default"));
    return row ? row : value_null();
}

struct value *filter_by_merge(struct call *call, struct value *row, bool merge_lists)
{
    struct value *merge = call_value(call, "merge");

    if (!value_truthy(merge))
        return row;
    if (merge->type != VALUE_MAP)
        return call_fail(call, "merge is not a dictionary");
    if (value_is_none(row))
        return merge;
    if (row->type != VALUE_MAP)
        return call_fail(call, "cannot merge a dictionary into the chosen %s", value_type_name(row));
    /* In place, as in Salt: a template sees the change in its own table. */
    map_merge(row, value_copy(row->arena, merge), merge_lists);
    return row;
}

struct value *filter_by(struct call *call, const struct value *data, struct bytes path)
{
    struct value *row = choose_row(call, value_at_path(data, path, BYTES(":")));
    struct value *base =
        call_bool(call, "base") ? map_find(call_value(call, "lookup_dict"), call_value(call, "base")) : NULL;

    if (base && value_is_none(row)) {
        row = base;
    } else if (value_is(base, VALUE_MAP)) {
        if (row->type != VALUE_MAP)
            return call_fail(call, "base is a dictionary, so the entry that was chosen must be one too");
        base = value_copy(call->arena, base);
        map_merge(base, row, false);
        row = base;
    }
    return filter_by_merge(call, row, false);
}
