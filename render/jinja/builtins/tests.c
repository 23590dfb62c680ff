/* The tests that follow `is`. */
#include "render/jinja/builtins/tables.h"

#include "render/jinja/iterator.h"
#include "render/jinja/number.h"
#include "render/jinja/text.h"
#include "render/jinja/undefined.h"

static struct value *test_defined(const struct use *use)
{
    return value_bool(undefined_is(use->subject) != use->variant);
}

static struct value *test_type(const struct use *use)
{
    enum value_type type = use->subject->type == VALUE_BIG_INT ? VALUE_INT : use->subject->type;

    return value_bool(type == (enum value_type)use->variant);
}

static struct value *test_boolean(const struct use *use)
{
    return value_bool(use->subject->type == VALUE_BOOL && use->subject->boolean == use->variant);
}

static struct value *test_number(const struct use *use)
{
    return value_bool(number_is(use->subject));
}

static struct value *test_list(const struct use *use)
{
    return value_bool(object_is_list(use->subject));
}

static struct value *test_iterable(const struct use *use)
{
    return value_bool(iterator_accepts(use->subject));
}

/* It has a length and can be indexed. */
static struct value *test_sequence(const struct use *use)
{
    const struct value *subject = use->subject;

    return value_bool(value_is_string(subject) || subject->type == VALUE_MAP ||
                      (subject->type == VALUE_LIST && subject->flavor <= FLAVOR_RANGE));
}

static struct value *test_callable(const struct use *use)
{
    return value_bool(use->subject->type == VALUE_OBJECT && use->subject->object_type->call);
}

static struct value *test_escaped(const struct use *use)
{
    return value_bool(use->subject->flavor == FLAVOR_MARKUP);
}

/* Python keeps one copy of each constant, so scalars count as the same when they are equal. */
static struct value *test_sameas(const struct use *use)
{
    const struct value *other = use_value(use, "other");

    return value_bool(
        use->subject == other ||
        (other->type < VALUE_LIST && other->type == use->subject->type && value_equal(use->subject, other)));
}

static struct value *leaves_remainder(const struct use *use, struct value *divisor, int remainder)
{
    const struct value *left = operator_apply(use->render, OPERATOR_MODULO, use->subject, divisor);

    return left ? value_bool(value_number(left, -1) == remainder) : NULL;
}

static struct value *test_parity(const struct use *use)
{
    return leaves_remainder(use, value_int(use->arena, 2), use->variant);
}

static struct value *test_divisibleby(const struct use *use)
{
    return leaves_remainder(use, use_value(use, "num"), 0);
}

static struct value *compare_with(const struct use *use, struct value *other)
{
    bool holds;

    return operator_compare(use->render, use->variant, use->subject, other, &holds) ? value_bool(holds)
                                                                                    : NULL;
}

static struct value *test_compare(const struct use *use)
{
    return compare_with(use, use_value(use, "other"));
}

static struct value *test_in(const struct use *use)
{
    return compare_with(use, use_value(use, "seq"));
}

static struct value *test_builtin(const struct use *use)
{
    return value_bool(builtin_find(use->variant, value_content(use->subject)) != NULL);
}

#define OTHER WITH({"other", TAKES_ANY})

const struct builtin kind_tests[] = {
    {"defined", test_defined, TAKES_ANY, NULL, true},
    {"undefined", test_defined, TAKES_ANY, NULL, false},
    {"none", test_type, TAKES_ANY, NULL, VALUE_NULL},
    {"boolean", test_type, TAKES_ANY, NULL, VALUE_BOOL},
    {"integer", test_type, TAKES_ANY, NULL, VALUE_INT},
    {"float", test_type, TAKES_ANY, NULL, VALUE_FLOAT},
    {"string", test_type, TAKES_ANY, NULL, VALUE_TEXT},
    {"mapping", test_type, TAKES_ANY, NULL, VALUE_MAP},
    {"true", test_boolean, TAKES_ANY, NULL, true},
    {"false", test_boolean, TAKES_ANY, NULL, false},
    {"number", test_number, TAKES_ANY},
    {"list", test_list, TAKES_ANY},
    {"iterable", test_iterable, TAKES_DEFINED},
    {"sequence", test_sequence, TAKES_ANY},
    {"callable", test_callable, TAKES_ANY},
    {"escaped", test_escaped, TAKES_ANY},
    {"sameas", test_sameas, TAKES_ANY, OTHER},
    {"lower", texts_is_in_case, TAKES_SHOWN, NULL, CASE_LOWER},
    {"upper", texts_is_in_case, TAKES_SHOWN, NULL, CASE_UPPER},
    {"even", test_parity, TAKES_DEFINED, NULL, 0},
    {"odd", test_parity, TAKES_DEFINED, NULL, 1},
    {"divisibleby", test_divisibleby, TAKES_DEFINED, WITH({"num", TAKES_DEFINED})},
    {"filter", test_builtin, TAKES_DEFINED, NULL, BUILTIN_FILTER},
    {"test", test_builtin, TAKES_DEFINED, NULL, BUILTIN_TEST},
    {"in", test_in, TAKES_ANY, WITH({"seq", TAKES_ANY}), OPERATOR_IN},
    {"==", test_compare, TAKES_ANY, OTHER, OPERATOR_EQUAL},
    {"eq", test_compare, TAKES_ANY, OTHER, OPERATOR_EQUAL},
    {"equalto", test_compare, TAKES_ANY, OTHER, OPERATOR_EQUAL},
    {"!=", test_compare, TAKES_ANY, OTHER, OPERATOR_NOT_EQUAL},
    {"ne", test_compare, TAKES_ANY, OTHER, OPERATOR_NOT_EQUAL},
    {"<", test_compare, TAKES_ANY, OTHER, OPERATOR_LESS},
    {"lt", test_compare, TAKES_ANY, OTHER, OPERATOR_LESS},
    {"lessthan", test_compare, TAKES_ANY, OTHER, OPERATOR_LESS},
    {"<=", test_compare, TAKES_ANY, OTHER, OPERATOR_LESS_OR_EQUAL},
    {"le", test_compare, TAKES_ANY, OTHER, OPERATOR_LESS_OR_EQUAL},
    {">", test_compare, TAKES_ANY, OTHER, OPERATOR_GREATER},
    {"gt", test_compare, TAKES_ANY, OTHER, OPERATOR_GREATER},
    {"greaterthan", test_compare, TAKES_ANY, OTHER, OPERATOR_GREATER},
    {">=", test_compare, TAKES_ANY, OTHER, OPERATOR_GREATER_OR_EQUAL},
    {"ge", test_compare, TAKES_ANY, OTHER, OPERATOR_GREATER_OR_EQUAL},
    {0},
};
