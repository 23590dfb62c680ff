#include "render/jinja/operator.h"

#include <math.h>

#include "render/jinja/iterator.h"
#include "render/jinja/join.h"
#include "render/jinja/number.h"
#include "render/jinja/percent_format.h"
#include "render/jinja/salt.h"
#include "render/jinja/show.h"
#include "render/jinja/text.h"
#include "render/jinja/undefined.h"

static const char *const symbols[] = {
    [OPERATOR_ADD] = "+",
    [OPERATOR_SUBTRACT] = "-",
    [OPERATOR_MULTIPLY] = "*",
    [OPERATOR_DIVIDE] = "/",
    [OPERATOR_FLOOR_DIVIDE] = "//",
    [OPERATOR_MODULO] = "%",
    [OPERATOR_POWER] = "**",
    [OPERATOR_LESS] = "<",
    [OPERATOR_LESS_OR_EQUAL] = "<=",
    [OPERATOR_GREATER] = ">",
    [OPERATOR_GREATER_OR_EQUAL] = ">=",
    [OPERATOR_IN] = "in",
};

static bool unsupported(struct render *render, enum operation operation, const struct value *left,
                        const struct value *right)
{
    return undefined_refuse(render, left) && undefined_refuse(render, right) &&
           error_set(render->err, "'%s' is not supported between '%s' and '%s'", symbols[operation],
                     object_type_name(left), object_type_name(right));
}

static bool is_sequence(const struct value *value)
{
    return value_is_string(value) || value->tuple || object_is_list(value);
}

static bool same_sequences(const struct value *left, const struct value *right)
{
    return is_sequence(left) && is_sequence(right) && left->type == right->type &&
           left->tuple == right->tuple;
}

static bool is_set_like(const struct value *value)
{
    return value->flavor == FLAVOR_SET || value->flavor == FLAVOR_KEYS || value->flavor == FLAVOR_ITEMS;
}

/* The items of `left` that `right` lacks, as a set. */
static struct value *set_difference(struct render *render, const struct value *left,
                                    const struct value *right)
{
    struct value *seen = value_map(render->arena);
    struct value *rest = value_list(render->arena);

    for (size_t i = 0; i < right->count; i++)
        map_put(seen, right->items[i], value_null());
    for (size_t i = 0; i < left->count; i++) {
        if (!map_find(seen, left->items[i]))
            list_append(rest, left->items[i]);
        map_put(seen, left->items[i], value_null());
    }
    return object_flavored(rest, FLAVOR_SET);
}

/* Beside markup, other text is escaped. */
static struct value *add_text(struct render *render, struct value *left, struct value *right)
{
    if (left->flavor != FLAVOR_MARKUP && right->flavor != FLAVOR_MARKUP)
        return join_text(render, left, right);

    struct value *joined = join_text(render, text_escape(render, left), text_escape(render, right));

    return joined ? object_flavored(joined, FLAVOR_MARKUP) : NULL;
}

static struct value *join_shown(struct render *render, struct value *left, struct value *right)
{
    left = show_as_text(render, left);
    right = left ? show_as_text(render, right) : NULL;
    if (!right)
        return NULL;
    return render->autoescape ? add_text(render, left, right) : join_text(render, left, right);
}

struct value *operator_apply(struct render *render, enum operation operation, struct value *left,
                             struct value *right)
{
    if (operation == OPERATOR_JOIN)
        return join_shown(render, left, right);
    if (number_is(left) && number_is(right))
        return number_apply(render, operation, left, right);
    if (operation == OPERATOR_ADD && same_sequences(left, right))
        return left->type == VALUE_LIST ? join_lists(render, left, right) : add_text(render, left, right);
    if (operation == OPERATOR_MULTIPLY && is_sequence(left) && number_is_whole(right))
        return join_repeated(render, left, number_clamped(right));
    if (operation == OPERATOR_MULTIPLY && is_sequence(right) && number_is_whole(left))
        return join_repeated(render, right, number_clamped(left));
    if (operation == OPERATOR_MODULO && left->type == VALUE_TEXT)
        return percent_format(render, left, right);
    if (operation == OPERATOR_SUBTRACT && left->type == VALUE_LIST && right->type == VALUE_LIST &&
        (is_set_like(left) || is_set_like(right)))
        return set_difference(render, left, right);
    unsupported(render, operation, left, right);
    return NULL;
}

struct value *operator_sign(struct render *render, enum operation operation, struct value *operand)
{
    if (!undefined_refuse(render, operand))
        return NULL;
    if (!number_is(operand))
        return render_fail(render, "a '%s' cannot have a sign", object_type_name(operand));
    if (operation == OPERATOR_SUBTRACT)
        return number_negate(render->arena, operand);
    return operand->type == VALUE_BOOL ? number_truncate(render->arena, operand) : operand;
}

struct value *operator_abs(struct render *render, struct value *operand)
{
    return operator_sign(render, signbit(value_number(operand, 0)) ? OPERATOR_SUBTRACT : OPERATOR_ADD,
                         operand);
}

static bool equal(struct render *render, struct value *left, struct value *right, bool *holds);

static bool members_equal(struct render *render, struct value *left, struct value *right, bool *holds)
{
    bool ok = true;

    *holds = left->count == right->count;
    if (!render_step(render) || !render_enter(render))
        return false;
    for (size_t i = 0; ok && *holds && i < left->count; i++) {
        struct value *ours = left->type == VALUE_MAP ? left->entries[i].value : left->items[i];
        struct value *theirs =
            left->type == VALUE_MAP ? map_find(right, left->entries[i].key) : right->items[i];

        *holds = theirs != NULL;
        if (theirs && ours != theirs)
            ok = equal(render, ours, theirs, holds);
    }
    render_leave();
    return ok;
}

static bool equal(struct render *render, struct value *left, struct value *right, bool *holds)
{
    if (left->type == VALUE_OBJECT || right->type == VALUE_OBJECT) {
        *holds = left == right || (undefined_is(left) && undefined_is(right));
        return undefined_check(render, left) && undefined_check(render, right);
    }
    if (left->type < VALUE_LIST || left->type != right->type)
        *holds = value_equal(left, right);
    else if (is_set_like(left) && is_set_like(right))
        *holds = left->count == right->count && !set_difference(render, left, right)->count;
    else if (strcmp(object_type_name(left), object_type_name(right)) != 0)
        *holds = false;
    else
        return members_equal(render, left, right, holds);
    return true;
}

static bool satisfies(enum operation operation, int order)
{
    if (order == 0)
        return operation == OPERATOR_LESS_OR_EQUAL || operation == OPERATOR_GREATER_OR_EQUAL;
    return (order < 0) == (operation == OPERATOR_LESS || operation == OPERATOR_LESS_OR_EQUAL);
}

static bool ordered(struct render *render, enum operation operation, struct value *left, struct value *right,
                    bool *holds);

/* The first items that differ decide. */
static bool lists_ordered(struct render *render, enum operation operation, struct value *left,
                          struct value *right, bool *holds)
{
    for (size_t i = 0; i < left->count && i < right->count; i++) {
        if (!equal(render, left->items[i], right->items[i], holds))
            return false;
        if (!*holds)
            return ordered(render, operation, left->items[i], right->items[i], holds);
    }
    *holds = satisfies(operation, (left->count > right->count) - (left->count < right->count));
    return true;
}

static bool is_nan(const struct value *value)
{
    return value->type == VALUE_FLOAT && isnan(value->real);
}

static bool ordered(struct render *render, enum operation operation, struct value *left, struct value *right,
                    bool *holds)
{
    if (!(number_is(left) && number_is(right)) && !same_sequences(left, right))
        return unsupported(render, operation, left, right);
    if (left->type != VALUE_LIST) {
        *holds = satisfies(operation, value_compare(left, right)) && !is_nan(left) && !is_nan(right);
        return true;
    }
    if (!render_enter(render))
        return false;

    bool ok = lists_ordered(render, operation, left, right, holds);

    render_leave();
    return ok;
}

bool operator_find(struct render *render, const struct value *list, struct value *wanted, size_t *position)
{
    bool found = false;

    for (*position = 0; *position < list->count; ++*position) {
        if (!equal(render, list->items[*position], wanted, &found))
            return false;
        if (found)
            break;
    }
    return true;
}

static bool yields(struct render *render, struct value *iterable, struct value *wanted, bool *holds)
{
    struct iterator iterator;
    struct value *item;

    *holds = false;
    if (!iterator_start(render, &iterator, iterable))
        return false;
    while (!*holds) {
        if (!iterator_next(render, &iterator, &item))
            return false;
        if (!item)
            break;
        if (!equal(render, item, wanted, holds))
            return false;
    }
    return true;
}

static bool contains(struct render *render, struct value *container, struct value *wanted, bool *holds)
{
    if (container->type == VALUE_MAP) {
        *holds = map_find(container, wanted) != NULL;
        return object_check_key(render, wanted);
    }
    if (value_is_string(container)) {
        if (wanted->type != container->type)
            return unsupported(render, OPERATOR_IN, wanted, container);
        *holds =
            memmem(container->text.data, container->text.len, wanted->text.data, wanted->text.len) != NULL;
        return true;
    }
    if (salt_is(container)) {
        *holds = salt_has_function(render, wanted);
        return undefined_check(render, wanted);
    }
    return yields(render, container, wanted, holds);
}

bool operator_compare(struct render *render, enum operation operation, struct value *left,
                      struct value *right, bool *holds)
{
    bool ok;

    *holds = false;
    if (operation == OPERATOR_EQUAL || operation == OPERATOR_NOT_EQUAL)
        ok = equal(render, left, right, holds);
    else if (operation == OPERATOR_IN || operation == OPERATOR_NOT_IN)
        ok = contains(render, right, left, holds);
    else
        ok = ordered(render, operation, left, right, holds);
    if (operation == OPERATOR_NOT_EQUAL || operation == OPERATOR_NOT_IN)
        *holds = !*holds;
    return ok;
}
