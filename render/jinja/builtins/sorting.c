/*
 * Filters that put items in order. Like Python's, the sort is stable, and fails for items that have no order.
 */
#include "render/jinja/builtins/tables.h"

#include <stdlib.h>

#include "render/jinja/copy_on_write.h"
#include "render/jinja/member.h"
#include "render/jinja/operator.h"
#include "render/jinja/text.h"

struct keyed {
    struct value *key;
    struct value *item;
    size_t position;
};

struct sort {
    struct render *render;
    struct value *attribute; /* NULL for the item itself */
    struct value *fallback;
    bool case_sensitive;
    bool reverse;
    bool failed;
};

static struct value *key_at(const struct sort *sort, struct value *item, struct value *attribute)
{
    struct value *key = attribute ? member_at_path(sort->render, item, attribute, sort->fallback) : item;
    struct buffer lowered = {0};

    if (sort->case_sensitive || !value_is(key, VALUE_TEXT))
        return key;
    text_add_in_case(&lowered, key->text, CASE_LOWER);
    return value_from_buffer(sort->render->arena, &lowered);
}

/* An attribute such as "age,name" makes a key of several parts. */
static struct value *key_of(const struct sort *sort, struct value *item)
{
    struct bytes rest = value_content(sort->attribute);

    if (!memchr(rest.data, ',', rest.len))
        return key_at(sort, item, sort->attribute);

    struct value *parts = value_list(sort->render->arena);

    while (rest.len) {
        struct bytes attribute;

        bytes_cut(rest, BYTES(","), &attribute, &rest);

        struct value *part = key_at(sort, item, value_string(sort->render->arena, attribute));

        if (!part)
            return NULL;
        list_append(parts, part);
    }
    return parts;
}

static int order_keys(struct sort *sort, struct value *left, struct value *right)
{
    bool holds = true;

    if (left->type == VALUE_TEXT && right->type == VALUE_TEXT)
        return bytes_compare(left->text, right->text);
    sort->failed = sort->failed || !operator_compare(sort->render, OPERATOR_EQUAL, left, right, &holds);
    if (holds || sort->failed)
        return 0;
    sort->failed = !operator_compare(sort->render, OPERATOR_LESS, left, right, &holds);
    return holds ? -1 : 1;
}

static int order_keyed(const void *left, const void *right, void *context)
{
    const struct keyed *first = left;
    const struct keyed *second = right;
    struct sort *sort = context;
    int order =
        sort->reverse ? order_keys(sort, second->key, first->key) : order_keys(sort, first->key, second->key);

    return order ? order : (first->position > second->position) - (first->position < second->position);
}

static struct keyed *sort_keyed(struct sort *sort, const struct value *list)
{
    if (!render_has_room(sort->render, list->count, 2 * sizeof(struct keyed)))
        return NULL;

    struct keyed *keyed = arena_array(sort->render->arena, list->count, sizeof *keyed);

    for (size_t i = 0; i < list->count; i++) {
        keyed[i] = (struct keyed){key_of(sort, list->items[i]), list->items[i], i};
        if (!keyed[i].key || !render_step(sort->render))
            return NULL;
    }
    qsort_r(keyed, list->count, sizeof *keyed, order_keyed, sort);
    return sort->failed ? NULL : keyed;
}

static struct value *sorted(struct sort *sort, const struct value *list)
{
    const struct keyed *keyed = sort_keyed(sort, list);
    struct value *result = value_list(sort->render->arena);

    for (size_t i = 0; keyed && i < list->count; i++)
        list_append(result, keyed[i].item);
    return keyed ? result : NULL;
}

static struct value *filter_sort(const struct use *use)
{
    struct sort sort = {use->render, use_value(use, "attribute"), NULL, use_flag(use, "case_sensitive"),
                        use_flag(use, "reverse")};

    return sorted(&sort, use->subject);
}

static struct value *filter_sorted_ignorecase(const struct use *use)
{
    return sorted(&(struct sort){use->render}, use->subject);
}

static struct value *filter_dictsort(const struct use *use)
{
    bool by_value = bytes_is(use_text(use, "by"), "value");
    struct sort sort = {use->render, value_int(use->arena, by_value), NULL, use_flag(use, "case_sensitive"),
                        use_flag(use, "reverse")};

    if (!by_value && !bytes_is(use_text(use, "by"), "key"))
        return use_fail(use, "by must be key or value");
    return sorted(&sort, dicts_items(use));
}

struct value *sorting_in_place(const struct use *use)
{
    struct sort sort = {use->render, .case_sensitive = true, .reverse = use_flag(use, "reverse")};
    const struct value *result = sorted(&sort, use->subject);

    if (!result)
        return NULL;
    copy_on_write_prepare(use->render, use->subject);
    *use->subject = *result;
    return value_null();
}

static struct value *filter_groupby(const struct use *use)
{
    struct sort sort = {use->render, use_value(use, "attribute"), use_value(use, "default"),
                        use_flag(use, "case_sensitive")};
    const struct keyed *keyed = sort_keyed(&sort, use->subject);
    struct value *groups = value_list(use->arena);
    struct value *members = NULL;

    for (size_t i = 0; keyed && i < use->subject->count; i++) {
        if (!members || order_keys(&sort, keyed[i - 1].key, keyed[i].key) != 0) {
            struct value *grouper = member_at_path(use->render, keyed[i].item, sort.attribute, sort.fallback);

            if (!grouper)
                return NULL;
            members = value_list(use->arena);
            list_append(groups, object_flavored(object_pair(use->render, grouper, members), FLAVOR_GROUP));
        }
        list_append(members, keyed[i].item);
    }
    return keyed ? groups : NULL;
}

/* Salt's own min and max, which replace Jinja's and take no arguments. */
static struct value *filter_extreme(const struct use *use)
{
    struct value *best =
        use->subject->count ? use->subject->items[0] : use_fail(use, "the sequence is empty");

    for (size_t i = 1; i < use->subject->count; i++) {
        bool better;

        if (!operator_compare(use->render, use->variant, use->subject->items[i], best, &better))
            return NULL;
        best = better ? use->subject->items[i] : best;
    }
    return best;
}

const struct builtin sort_filters[] = {
    {"sort", filter_sort, TAKES_ITEMS,
     WITH(FLAG("reverse"), FLAG("case_sensitive"), {"attribute", TAKES_DEFINED, OR_NONE})},
    {"dictsort", filter_dictsort, TAKES_MAP,
     WITH(FLAG("case_sensitive"), {"by", TAKES_TEXT, OR_TEXT("key")}, FLAG("reverse"))},
    {"sorted_ignorecase", filter_sorted_ignorecase, TAKES_ITEMS},
    {"groupby", filter_groupby, TAKES_ITEMS,
     WITH({"attribute", TAKES_DEFINED}, {"default", TAKES_ANY, OR_NONE}, FLAG("case_sensitive"))},
    {"min", filter_extreme, TAKES_ITEMS, NULL, OPERATOR_LESS},
    {"max", filter_extreme, TAKES_ITEMS, NULL, OPERATOR_GREATER},
    {0},
};
