/* Filters and methods of lists. */
#include "render/jinja/builtins/tables.h"

#include "render/jinja/copy_on_write.h"
#include "render/jinja/iterator.h"
#include "render/jinja/member.h"
#include "render/jinja/number.h"
#include "render/jinja/show.h"
#include "render/jinja/undefined.h"

struct value *lists_reversed(struct arena *arena, const struct value *list)
{
    struct value *reversed = value_list(arena);

    for (size_t i = list->count; i--;)
        list_append(reversed, list->items[i]);
    return reversed;
}

struct value *lists_join(struct render *render, const struct value *items, struct bytes separator)
{
    struct buffer out = {0};
    bool ok = render_has_room(render, items->count, separator.len);

    for (size_t i = 0; ok && i < items->count; i++) {
        if (i)
            buffer_add(&out, separator);
        ok = show(render, &out, items->items[i], SHOW_STR);
    }
    if (ok)
        return value_from_buffer(render->arena, &out);
    buffer_free(&out);
    return NULL;
}

/* The subject's items, or what `attribute` leads to in each. */
static struct value *picked_items(const struct use *use)
{
    struct value *attribute = use_value(use, "attribute");

    if (value_is_none(attribute))
        return use->subject;

    struct value *picked = value_list(use->arena);

    for (size_t i = 0; i < use->subject->count; i++) {
        struct value *item = member_at_path(use->render, use->subject->items[i], attribute, NULL);

        if (!item)
            return NULL;
        list_append(picked, item);
    }
    return picked;
}

static struct value *filter_join(const struct use *use)
{
    const struct value *items = picked_items(use);

    return items ? lists_join(use->render, items, use_text(use, "d")) : NULL;
}

static struct value *add_up(struct render *render, struct value *sum, const struct value *items)
{
    for (size_t i = 0; sum && i < items->count; i++)
        sum = operator_apply(render, OPERATOR_ADD, sum, items->items[i]);
    return sum;
}

static struct value *filter_sum(const struct use *use)
{
    const struct value *items = picked_items(use);

    return items ? add_up(use->render, use_value(use, "start"), items) : NULL;
}

static struct value *filter_avg(const struct use *use)
{
    if (use->subject->type != VALUE_LIST)
        return operator_apply(use->render, OPERATOR_DIVIDE, use->subject, value_int(use->arena, 1));

    struct value *sum = add_up(use->render, value_int(use->arena, 0), use->subject);

    return sum ? operator_apply(use->render, OPERATOR_DIVIDE, sum, value_int(use->arena, use->subject->count))
               : NULL;
}

static struct value *to_list(const struct use *use)
{
    return iterator_list(use->render, use->subject);
}

static struct value *filter_sequence(const struct use *use)
{
    if (use->subject->type == VALUE_LIST || use->subject->type == VALUE_MAP)
        return use->subject;

    struct value *list = value_list(use->arena);

    list_append(list, use->subject);
    return list;
}

static struct value *filter_first(const struct use *use)
{
    struct iterator iterator;
    struct value *item;

    if (!iterator_start(use->render, &iterator, use->subject) ||
        !iterator_next(use->render, &iterator, &item))
        return NULL;
    return item ? item : undefined_because(use->render, "there is no first item, as the sequence is empty");
}

static struct value *filter_last(const struct use *use)
{
    if (!use->subject->count)
        return undefined_because(use->render, "there is no last item, as the sequence is empty");
    return use->subject->items[use->subject->count - 1];
}

static struct value *filter_reverse(const struct use *use)
{
    struct value *items = iterator_items(use->render, use->subject);

    if (!items)
        return NULL;
    items = lists_reversed(use->arena, items);
    if (use->subject->type == VALUE_TEXT)
        return lists_join(use->render, items, BYTES(""));
    return generator_is(use->subject) ? items : generator_of(use->render, items);
}

/* `count` of the subject's items from `start`, and then the parameter fill_with until there are `full`. */
static struct value *row_of(const struct use *use, size_t start, size_t count, size_t full)
{
    const struct value *fill = use_value(use, "fill_with");
    struct value *row = value_list(use->arena);

    for (size_t i = start; i < start + count && i < use->subject->count; i++)
        list_append(row, use->subject->items[i]);
    while (!value_is_none(fill) && row->count < full)
        list_append(row, fill);
    return row;
}

static bool take_size(const struct use *use, const char *name, size_t *size)
{
    *size = (size_t)use_int(use, name);
    if (use_int(use, name) <= 0)
        return use_fail(use, "%s must be positive", name);
    return render_has_room(use->render, *size, 2 * sizeof(struct value));
}

static struct value *filter_batch(const struct use *use)
{
    struct value *rows = value_list(use->arena);
    size_t size;

    if (!take_size(use, "linecount", &size))
        return NULL;
    for (size_t start = 0; start < use->subject->count; start += size)
        list_append(rows, row_of(use, start, size, size));
    return generator_of(use->render, rows);
}

static struct value *filter_slice(const struct use *use)
{
    struct value *rows = value_list(use->arena);
    size_t slices;

    if (!take_size(use, "slices", &slices))
        return NULL;
    for (size_t i = 0, start = 0; i < slices; i++) {
        size_t least = use->subject->count / slices;
        size_t count = least + (i < use->subject->count % slices);

        list_append(rows, row_of(use, start, count, least + 1));
        start += count;
    }
    return generator_of(use->render, rows);
}

static bool flatten_into(const struct use *use, struct value *flat, struct value *nested, int64_t levels)
{
    const struct value *items = iterator_items(use->render, nested);
    bool ok = true;

    if (!items || !render_enter(use->render))
        return false;
    for (size_t i = 0; ok && i < items->count; i++) {
        struct value *item = items->items[i];
        bool is_null = value_is_none(item) || value_is_text(item, "None") || value_is_text(item, "null");

        ok = render_step(use->render);
        if (ok && levels > 0 && item->type != VALUE_TEXT && iterator_accepts(item))
            ok = flatten_into(use, flat, item, levels - 1);
        else if (!is_null || use_flag(use, "preserve_nulls"))
            list_append(flat, item);
    }
    render_leave();
    return ok;
}

static struct value *filter_flatten(const struct use *use)
{
    struct value *flat = value_list(use->arena);
    int64_t levels = value_is_none(use_value(use, "levels")) ? INT64_MAX : use_int(use, "levels");

    return flatten_into(use, flat, use->subject, levels) ? flat : NULL;
}

static struct value *has_true_items(const struct use *use, int64_t wanted)
{
    for (size_t i = 0; i < use->subject->count; i++) {
        bool truth;

        if (!object_truth(use->render, use->subject->items[i], &truth))
            return NULL;
        wanted -= truth && wanted >= 0;
    }
    return value_bool(wanted == 0);
}

static struct value *filter_exactly_n_true(const struct use *use)
{
    return has_true_items(use, use_int(use, "amount"));
}

static struct value *filter_exactly_one_true(const struct use *use)
{
    return has_true_items(use, 1);
}

static struct value *filter_substring_in_list(const struct use *use)
{
    const struct value *list = use_value(use, "list_to_search");
    bool found = false;

    for (size_t i = 0; i < list->count && !found; i++) {
        if (!operator_compare(use->render, OPERATOR_IN, use->subject, list->items[i], &found))
            return NULL;
    }
    return value_bool(found);
}

static struct value *changing(const struct use *use)
{
    copy_on_write_prepare(use->render, use->subject);
    return use->subject;
}

static struct value *method_append(const struct use *use)
{
    list_append(changing(use), use_value(use, "object"));
    return value_null();
}

static struct value *method_extend(const struct use *use)
{
    const struct value *more = use_value(use, "iterable");

    if (!render_has_room(use->render, more->count, 4 * sizeof *more->items))
        return NULL;
    list_extend(changing(use), more);
    return value_null();
}

static struct value *method_insert(const struct use *use)
{
    list_insert(changing(use), member_position(use_int(use, "index"), use->subject->count),
                use_value(use, "object"));
    return value_null();
}

static struct value *method_pop(const struct use *use)
{
    int64_t index = use_int(use, "index");
    int64_t count = use->subject->count;

    if (index < -count || index >= count)
        return use_fail(use, "the list has no item at that index");

    size_t position = member_position(index, use->subject->count);
    struct value *item = use->subject->items[position];

    list_remove(changing(use), position);
    return item;
}

static bool find_item(const struct use *use, size_t start, size_t end, size_t *position)
{
    struct value window = {.type = VALUE_LIST, .count = end > start ? end - start : 0};

    window.items = window.count ? use->subject->items + start : NULL;
    if (!operator_find(use->render, &window, use_value(use, "value"), position))
        return false;
    if (*position == window.count)
        return use_fail(use, "the value is not in the list");
    *position += start;
    return true;
}

static struct value *method_remove(const struct use *use)
{
    size_t position;

    if (!find_item(use, 0, use->subject->count, &position))
        return NULL;
    list_remove(changing(use), position);
    return value_null();
}

static struct value *method_index(const struct use *use)
{
    size_t count = use->subject->count;
    size_t position;

    if (!find_item(use, member_position(use_int(use, "start"), count),
                   member_position(use_int(use, "stop"), count), &position))
        return NULL;
    return value_int(use->arena, (int64_t)position);
}

static struct value *method_count(const struct use *use)
{
    int64_t count = 0;

    for (size_t i = 0; i < use->subject->count; i++) {
        bool same;

        if (!operator_compare(use->render, OPERATOR_EQUAL, use->subject->items[i], use_value(use, "value"),
                              &same))
            return NULL;
        count += same;
    }
    return value_int(use->arena, count);
}

static struct value *method_reverse(const struct use *use)
{
    *use->subject = *lists_reversed(use->arena, changing(use));
    return value_null();
}

static struct value *method_clear(const struct use *use)
{
    changing(use)->count = 0;
    return value_null();
}

#define ATTRIBUTE                                                                                            \
    {                                                                                                        \
        "attribute", TAKES_DEFINED, OR_NONE                                                                  \
    }
#define FILL                                                                                                 \
    {                                                                                                        \
        "fill_with", TAKES_ANY, OR_NONE                                                                      \
    }

const struct builtin list_filters[] = {
    {"join", filter_join, TAKES_ITEMS, WITH({"d", TAKES_SHOWN, OR_TEXT("")}, ATTRIBUTE)},
    {"list", to_list, TAKES_DEFINED},
    {"sequence", filter_sequence, TAKES_ANY},
    {"first", filter_first, TAKES_DEFINED},
    {"last", filter_last, TAKES_ITEMS},
    {"reverse", filter_reverse, TAKES_DEFINED},
    {"sum", filter_sum, TAKES_ITEMS, WITH(ATTRIBUTE, {"start", TAKES_DEFINED, OR_INT(0)})},
    {"avg", filter_avg, TAKES_DEFINED},
    {"batch", filter_batch, TAKES_ITEMS, WITH({"linecount", TAKES_INT}, FILL)},
    {"slice", filter_slice, TAKES_ITEMS, WITH({"slices", TAKES_INT}, FILL)},
    {"flatten", filter_flatten, TAKES_DEFINED, WITH({"levels", TAKES_INT, OR_NONE}, FLAG("preserve_nulls"))},
    {"exactly_n_true", filter_exactly_n_true, TAKES_ITEMS, WITH({"amount", TAKES_INT, OR_INT(1)})},
    {"exactly_one_true", filter_exactly_one_true, TAKES_ITEMS},
    {"substring_in_list", filter_substring_in_list, TAKES_DEFINED, WITH({"list_to_search", TAKES_ITEMS})},
    {0},
};

const struct builtin list_methods[] = {
    {"append", method_append, TAKES_ANY, WITH({"object", TAKES_ANY})},
    {"extend", method_extend, TAKES_ANY, WITH({"iterable", TAKES_ITEMS})},
    {"insert", method_insert, TAKES_ANY, WITH({"index", TAKES_INT}, {"object", TAKES_ANY})},
    {"pop", method_pop, TAKES_ANY, WITH({"index", TAKES_INT, OR_INT(-1)})},
    {"remove", method_remove, TAKES_ANY, WITH({"value", TAKES_ANY})},
    {"sort", sorting_in_place, TAKES_ANY, WITH(FLAG("reverse"))},
    {"reverse", method_reverse},
    {"clear", method_clear},
    {"copy", to_list},
    {0},
};

const struct builtin sequence_methods[] = {
    {"index", method_index, TAKES_ANY,
     WITH({"value", TAKES_ANY}, {"start", TAKES_INT, OR_INT(0)}, {"stop", TAKES_INT, OR_INT(INT64_MAX)})},
    {"count", method_count, TAKES_ANY, WITH({"value", TAKES_ANY})},
    {0},
};
