#include "tests/unit/sample.h"

#include "common/registry/module.h"
#include "common/registry/registry.h"
#include "common/value/print.h"

static struct value *bound_values(struct call *call)
{
    struct value *values = value_list(call->arena);

    for (const struct param *param = call->function->params; param->name; param++) {
        if (*param->name != '*')
            list_append(values, call_value(call, param->name));
    }
    return values;
}

static struct value *failing(struct call *call)
{
    return call_bool(call, "misused") ? call_refuse(call, "no sense") : call_fail(call, "no luck");
}

static struct value *reporting(struct call *call)
{
    call->retcode = (int)call_int(call, "retcode");
    return call_value(call, "result");
}

static struct value *endless(struct call *call)
{
    return call_other(call, "demo.endless", NULL, NULL);
}

static const struct function functions[] = {
    {"plain", bound_values, PARAMS(REQUIRED("text", PARAM_CSTRING), OPTIONAL("count", PARAM_INT, "3")),
     "Help."},
    ALIAS("other", "plain"),
    {"rest", bound_values, PARAMS(VARARGS("args"), OPTIONAL("flag", PARAM_BOOL, "True"), KWARGS("kwargs")),
     ""},
    {"guarded", bound_values,
     PARAMS(SECRET("token", PARAM_MAP, "None"), KEYWORDS_ONLY, LACKING("vt", "False"), STRAY_KEYWORDS), ""},
    {"failing", failing, PARAMS(REQUIRED("misused", PARAM_BOOL)), ""},
    {"reporting", reporting, PARAMS(REQUIRED("result", PARAM_ANY), OPTIONAL("retcode", PARAM_INT, "0")), "",
     "txt"},
    {"endless", endless, NO_PARAMS, ""},
    {0},
};
static const struct module demo = {"demo", functions};
static const struct registry registry = {(const struct module *const[]){&demo, NULL}};

static struct outcome run(struct arena *arena, const char *name, const char *arguments)
{
    struct host host = host_init((struct host_spec){.arena = arena, .functions = &registry});

    return registry_run(&registry, &host, arena, name, sample_yaml(arena, arguments));
}

static void arguments_find_their_parameters(void **state)
{
    static const char *const cases[][3] = {
        {"demo.plain", "[a]", "['a', 3]"},
        {"demo.other", "[1.5, '7']", "['1.5', 7]"},
        {"demo.plain", "[a, ~]", "['a', 3]"},
        {"demo.plain", "[{__kwarg__: true, count: 2, text: b, __pub_user: root}]", "['b', 2]"},
        {"demo.plain", "[count=5, 'a b=c']", "['a b=c', 5]"},
        {"demo.rest", "[]", "[[], True, {}]"},
        {"demo.rest", "[1, {a: 2}, flag=None, 'more=[x]']", "[[1, {'a': 2}], None, {'more': ['x']}]"},
        {"demo.guarded", "[vt=False]", "[None, False]"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        sample_assert_repr(run(*state, cases[i][0], cases[i][1]).value, cases[i][2]);
}

static void a_bad_call_says_what_is_wrong(void **state)
{
    static const struct {
        const char *name;
        const char *arguments;
        enum outcome_kind kind;
        const char *message;
    } cases[] = {
        {"no.such", "[]", OUTCOME_UNKNOWN_FUNCTION, "'no.such' is not available."},
        {"demo.plian", "[]", OUTCOME_UNKNOWN_FUNCTION, "Did you mean 'demo.plain'?"},
        {"demo.plain", "[]", OUTCOME_BAD_ARGUMENTS, "missing 1 required positional argument: 'text'"},
        {"demo.plain", "[a, 1, 2]", OUTCOME_BAD_ARGUMENTS, "takes 2 positional arguments but 3 were given"},
        {"demo.plain", "[a, text=b]", OUTCOME_BAD_ARGUMENTS, "multiple values for argument 'text'"},
        {"demo.plain", "[a, conut=1]", OUTCOME_BAD_ARGUMENTS,
         "Unknown keyword arguments: conut=1 (did you mean 'count'?)"},
        {"demo.plain", "[a, many]", OUTCOME_BAD_ARGUMENTS, "'count' must be a whole number, not 'many'"},
        {"demo.plain", "[\"a\\0b\"]", OUTCOME_BAD_ARGUMENTS, "without a NUL"},
        {"demo.guarded", "[{}, 1]", OUTCOME_BAD_ARGUMENTS, "takes 1 positional argument but 2"},
        {"demo.guarded", "[vt=True]", OUTCOME_BAD_ARGUMENTS, "does not implement the argument 'vt'"},
        {"demo.failing", "[true]", OUTCOME_BAD_ARGUMENTS, "ERROR executing 'demo.failing': no sense"},
        {"demo.failing", "[false]", OUTCOME_FAILED, "ERROR: no luck"},
        {"demo.endless", "[]", OUTCOME_FAILED, "more than 32 deep"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct outcome outcome = run(*state, cases[i].name, cases[i].arguments);

        sample_assert_contains(value_str(*state, outcome.value), cases[i].message);
        assert_int_equal(outcome.kind, cases[i].kind);
        assert_int_equal(outcome.retcode, 1);
        assert_false(outcome.success);
    }
}

static void no_error_repeats_a_secret(void **state)
{
    static const char *const calls[] = {"[hunter2]", "[tokne=hunter2]"};

    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        struct outcome outcome = run(*state, "demo.guarded", calls[i]);

        sample_assert_contains(outcome.cause, "token");
        assert_null(strstr(value_str(*state, outcome.value), "hunter2"));
    }
}

static void a_result_can_fail_its_job(void **state)
{
    assert_true(run(*state, "demo.reporting", "[false]").success);
    assert_string_equal(run(*state, "demo.reporting", "[1]").outputter, "txt");
    assert_int_equal(run(*state, "demo.reporting", "[1, 7]").retcode, 7);
    assert_int_equal(run(*state, "demo.reporting", "[{result: false}]").retcode, 1);
    assert_false(run(*state, "demo.reporting", "[{success: ~}]").success);
}

static void a_template_may_pass_stray_keywords_only_where_salt_allows_them(void **state)
{
    struct host host = host_init((struct host_spec){.arena = *state, .functions = &registry});
    const struct value *kwargs = sample_yaml(*state, "text: a\nquiet: true");
    struct error err;

    assert_non_null(registry_call(&registry, &host, *state, "demo.guarded", NULL, kwargs, &err));
    assert_null(registry_call(&registry, &host, *state, "demo.plain", NULL, kwargs, &err));
    assert_string_equal(err.text, "demo.plain: Unknown keyword arguments: quiet");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(arguments_find_their_parameters),
        SAMPLE_TEST(a_bad_call_says_what_is_wrong),
        SAMPLE_TEST(no_error_repeats_a_secret),
        SAMPLE_TEST(a_result_can_fail_its_job),
        SAMPLE_TEST(a_template_may_pass_stray_keywords_only_where_salt_allows_them),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
