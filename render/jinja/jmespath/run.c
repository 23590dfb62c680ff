/* A step that does not suit the data, such as a field of a list, gives null and is no failure. */
#include "render/jinja/jmespath/query.h"

#include "render/jinja/member.h"
#include "render/jinja/number.h"

/* Unlike Python, JMESPath takes zero for true. */
static bool holds(const struct value *value)
{
    return query_is_number(value) || value_truthy(value);
}

static struct value *item_at(const struct value *list, int64_t index)
{
    int64_t position = index < 0 ? index + list->count : index;

    return position >= 0 && position < list->count ? list->items[position] : value_null();
}

static struct value *flatten(struct render *render, const struct value *list)
{
    struct value *flat = value_list(render->arena);

    for (size_t i = 0; i < list->count; i++) {
        const struct value *item = list->items[i];

        if (item->type != VALUE_LIST)
            list_append(flat, item);
        else if (render_has_room(render, item->count, sizeof item))
            list_extend(flat, item);
        else
            return NULL;
    }
    return flat;
}

static struct value *project(struct render *render, const struct jmespath_query *each,
                             const struct value *list)
{
    struct value *results = value_list(render->arena);

    for (size_t i = 0; i < list->count; i++) {
        const struct value *answer =
            each->first ? query_run(render, each->first, list->items[i]) : value_bool(true);

        if (!answer)
            return NULL;

        const struct value *result =
            holds(answer) ? query_run(render, each->second, list->items[i]) : value_null();

        if (!result)
            return NULL;
        if (result->type != VALUE_NULL)
            list_append(results, result);
    }
    return results;
}

static struct value *gather(struct render *render, const struct jmespath_query *whole, struct value *current)
{
    struct value *results = whole->kind == QUERY_LIST ? value_list(render->arena) : value_map(render->arena);
    size_t position = 0;

    for (const struct jmespath_query *part = whole->first; part; part = part->next) {
        const struct value *result = query_run(render, part, current);

        if (!result)
            return NULL;
        if (whole->kind == QUERY_LIST)
            list_append(results, result);
        else
            map_put(results, whole->value->items[position++], result);
    }
    return results;
}

static struct value *compare(struct render *render, enum operation operation, struct value *left,
                             struct value *right)
{
    bool orders = operation != OPERATOR_EQUAL && operation != OPERATOR_NOT_EQUAL;
    bool have_order = (query_is_number(left) || left->type == VALUE_TEXT) &&
                      (query_is_number(right) || right->type == VALUE_TEXT);

    if (orders && !have_order)
        return value_null();
    if ((left->type == VALUE_BOOL) != (right->type == VALUE_BOOL))
        return value_bool(operation == OPERATOR_NOT_EQUAL);

    bool answer;

    return operator_compare(render, operation, left, right, &answer) ? value_bool(answer) : NULL;
}

static struct value *decide(struct render *render, const struct jmespath_query *query, struct value *current)
{
    struct value *left = query_run(render, query->first, current);

    if (!left)
        return NULL;
    if (query->kind == QUERY_NOT)
        return value_bool(!holds(left));
    if (query->kind != QUERY_COMPARE && holds(left) == (query->kind == QUERY_OR))
        return left;

    struct value *right = query_run(render, query->second, current);

    return right && query->kind == QUERY_COMPARE ? compare(render, query->operation, left, right) : right;
}

static struct value *apply(struct render *render, const struct jmespath_query *query, struct value *current)
{
    bool is_list = current->type == VALUE_LIST;

    switch (query->kind) {
    case QUERY_CURRENT:
        return current;
    case QUERY_LITERAL:
        return query->value;
    case QUERY_FIELD:
        current = map_find(current, query->value);
        return current ? current : value_null();
    case QUERY_INDEX:
        return is_list ? item_at(current, number_clamped(query->value)) : value_null();
    case QUERY_SLICE:
        return is_list ? member_slice(render, current, query->value->items) : value_null();
    case QUERY_FLATTEN:
        return is_list ? flatten(render, current) : value_null();
    case QUERY_VALUES:
        return current->type == VALUE_MAP ? map_values(render->arena, current) : value_null();
    case QUERY_THEN:
        return query_run(render, query->second, current);
    case QUERY_EACH:
        return is_list ? project(render, query, current) : value_null();
    case QUERY_LIST:
    case QUERY_OBJECT:
        return current->type == VALUE_NULL ? current : gather(render, query, current);
    case QUERY_CALL:
        return query_call(render, query, current);
    case QUERY_REFERENCE:
        return render_fail(render, "'&' belongs only before the argument of a function that takes a query");
    default:
        return decide(render, query, current);
    }
}

struct value *query_run(struct render *render, const struct jmespath_query *query, struct value *current)
{
    if (!render_step(render) || !render_enter(render))
        return NULL;

    struct value *input = query->input ? query_run(render, query->input, current) : current;
    struct value *result = input ? apply(render, query, input) : NULL;

    render_leave();
    return result;
}
