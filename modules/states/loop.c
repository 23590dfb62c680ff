/* The state module loop: waiting until a function returns what is expected. */
#include "common/base/clock.h"
#include "common/registry/limits.h"
#include "common/registry/registry.h"
#include "modules/states/common/report.h"

enum {
    LESS = 1 << 0,
    EQUAL = 1 << 1,
    GREATER = 1 << 2,
    CONTAINS = 1 << 3,
};

/* By the names in Python's module operator. */
static const struct {
    const char *name;
    unsigned accepts;
} operators[] = {
    {"eq", EQUAL},        {"is_", EQUAL},  {"ne", LESS | GREATER},  {"is_not", LESS | GREATER}, {"lt", LESS},
    {"le", LESS | EQUAL}, {"gt", GREATER}, {"ge", GREATER | EQUAL}, {"contains", CONTAINS},
};

static unsigned operator_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        if (str_is(operators[i].name, name))
            return operators[i].accepts;
    }
    return 0;
}

static bool is_number(const struct value *value)
{
    return value->type == VALUE_INT || value->type == VALUE_FLOAT || value->type == VALUE_BOOL;
}

static const struct value *contains(struct call *call, const struct value *whole, const struct value *part)
{
    if (whole->type == VALUE_LIST)
        return value_bool(list_contains(whole, part));
    if (whole->type == VALUE_MAP)
        return value_bool(map_find(whole, part));
    if (!value_is_string(whole) || !value_is_string(part))
        return call_fail(call, "cannot look for a %s in a %s", value_type_name(part), value_type_name(whole));
    return value_bool(memmem(whole->text.data, whole->text.len, part->text.data, part->text.len));
}

static const struct value *compare(struct call *call, const struct value *returned)
{
    const char *name = call_cstring(call, "compare_operator");
    const struct value *expected = call_value(call, "expected");
    unsigned accepts = operator_named(name);
    bool orders = !(accepts & LESS) != !(accepts & GREATER);

    if (!accepts) {
        struct value *args = value_list(call->arena);

        list_append(args, returned);
        list_append(args, expected);
        return limits_call(call->host, call->arena, name, args, NULL, call->err);
    }
    if (accepts == CONTAINS)
        return contains(call, returned, expected);
    if (orders && returned->type != expected->type && !(is_number(returned) && is_number(expected)))
        return call_fail(call, "cannot order a %s and a %s", value_type_name(returned),
                         value_type_name(expected));
    if (value_equal(returned, expected))
        return value_bool(accepts & EQUAL);
    return value_bool(accepts & (value_compare(returned, expected) < 0 ? LESS : GREATER));
}

static struct value *loop_until_no_eval(struct call *call)
{
    const char *name = call_cstring(call, "name");
    const char *comparison = call_cstring(call, "compare_operator");

    if (call_is_test(call))
        return state_pending(call, "Would call %s until it returns %s", name,
                             value_str(call->arena, call_value(call, "expected")));
    if (!operator_named(comparison) && !registry_find(call->host->functions, call->host, comparison))
        return call_fail(
            call, "compare_operator '%s' is neither an operator, such as eq, nor an execution function",
            comparison);
    clock_sleep(call_number(call, "init_wait"));

    double deadline = clock_steady() + call_number(call, "timeout");

    for (size_t attempts = 1;; attempts++) {
        const struct value *returned = limits_call(call->host, call->arena, name, call_value(call, "args"),
                                                   call_value(call, "kwargs"), call->err);
        const struct value *is_expected = returned ? compare(call, returned) : NULL;

        if (!is_expected)
            return NULL;
        if (value_truthy(is_expected))
            return state_good(call, "The expected result came on attempt %zu", attempts);
        if (clock_steady() + call_number(call, "period") >= deadline)
            return state_failed(call, "Timed out without the expected result, after attempt %zu", attempts);
        clock_sleep(call_number(call, "period"));
    }
}

static const struct function functions[] = {
    {"until_no_eval", loop_until_no_eval,
     PARAMS(STATE_NAME, REQUIRED("expected", PARAM_ANY), OPTIONAL("compare_operator", PARAM_CSTRING, "'eq'"),
            OPTIONAL("timeout", PARAM_NUMBER, "60"), OPTIONAL("period", PARAM_NUMBER, "1"),
            OPTIONAL("init_wait", PARAM_NUMBER, "0"), OPTIONAL("args", PARAM_LIST, "[]"),
            OPTIONAL("kwargs", PARAM_MAP, "{}")),
     "Call the function each `period` seconds, until its result compares with `expected` or the time is up.",
     .calls = CALLS_LOOP},
    {0},
};

const struct module state_loop = {"loop", functions};
