/* The execution module test: functions for checking that a minion answers, and what it makes of arguments. */
#include <bsd/stdlib.h>
#include <errno.h>
#include <math.h>
#include <sys/utsname.h>
#include <time.h>

#include "common/base/clock.h"
#include "common/base/version.h"
#include "common/registry/module.h"
#include "common/value/print.h"

enum {
    LARGEST_FIBONACCI = 92, /* the last that fits in 63 bits */
};

static struct value *test_true(struct call *call UNUSED)
{
    return value_bool(true);
}

static struct value *test_false(struct call *call UNUSED)
{
    return value_bool(false);
}

static struct value *test_echo(struct call *call)
{
    return call_value(call, "text");
}

static struct value *test_outputter(struct call *call)
{
    return call_value(call, "data");
}

static struct value *sleep_for(struct call *call, double seconds)
{
    if (!(seconds >= 0 && seconds < INT32_MAX))
        return call_refuse(call, "cannot sleep for %g seconds", seconds);

    struct timespec left = {(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)};

    while (nanosleep(&left, &left) == -1 && errno == EINTR)
        continue;
    return value_bool(true);
}

static struct value *test_sleep(struct call *call)
{
    return sleep_for(call, call_number(call, "length"));
}

static struct value *test_rand_sleep(struct call *call)
{
    int64_t most = call_int(call, "max");

    return sleep_for(call, most < 0 ? (double)most : arc4random_uniform((uint32_t)most + 1));
}

static struct value *test_version(struct call *call)
{
    return value_text(call->arena, SALT_VERSION);
}

static struct value *test_versions_information(struct call *call)
{
    struct value *sections = value_map(call->arena);
    struct value *own = value_map(call->arena);
    struct value *system = value_map(call->arena);
    struct utsname kernel = {0};

    uname(&kernel);
    map_set_text(own, "Salt", SALT_VERSION);
    map_set_text(own, "Brine", BRINE_VERSION);
    map_set_text(system, "machine", kernel.machine);
    map_set_text(system, "release", kernel.release);
    map_set_text(system, "system", kernel.sysname);
    map_set(sections, "Salt Version", own);
    map_set(sections, "System Versions", system);
    return sections;
}

static struct value *test_versions_report(struct call *call)
{
    const struct value *sections = test_versions_information(call);
    struct buffer report = {0};

    for (size_t i = 0; i < sections->count; i++) {
        const struct value *rows = sections->entries[i].value;

        buffer_printf(&report, "%s%s:\n", i ? "\n" : "", sections->entries[i].key->text.data);
        for (size_t j = 0; j < rows->count; j++)
            buffer_printf(&report, "%14s: %s\n", rows->entries[j].key->text.data,
                          rows->entries[j].value->text.data);
    }
    return value_from_buffer(call->arena, &report);
}

static struct value *test_conf_test(struct call *call)
{
    const struct value *setting = map_get(call->host->config->values, "test.foo");

    return setting ? value_copy(call->arena, setting) : value_text(call->arena, "unconfigured");
}

static struct value *test_get_opts(struct call *call)
{
    struct value *opts = value_copy(call->arena, call->host->config->values);

    map_set(opts, "grains", value_copy(call->arena, call->host->grains));
    return opts;
}

static struct value *test_attr_call(struct call *call)
{
    return value_copy(call->arena, call->host->grains);
}

static struct value *test_cross_test(struct call *call)
{
    struct value *result = call_other(call, call_cstring(call, "func"), call_given(call, "args"), NULL);

    call->retcode = call->host->retcode;
    return result;
}

static struct value *test_try(struct call *call)
{
    struct value *result = call_other(call, call_cstring(call, "module"), NULL, call_value(call, "kwargs"));

    if (result)
        return result;
    return call_bool(call, "return_try_exception") ? value_text(call->arena, call->err->text) : value_null();
}

/* The keywords, and after them the job's own fields, as Salt hands them to a function. */
static struct value *test_kwarg(struct call *call)
{
    struct arena *arena = call->arena;
    struct value *kwargs = call_value(call, "kwargs");
    const struct value *job = call->direct ? call->host->job : NULL;

    for (size_t i = 0; job && i < job->count; i++)
        map_set(kwargs, arena_printf(arena, "__pub_%s", value_str(arena, job->entries[i].key)),
                value_copy(arena, job->entries[i].value));
    return kwargs;
}

static struct value *args_and_kwargs(struct call *call, const struct value *args, const struct value *kwargs)
{
    struct value *both = value_map(call->arena);

    map_set(both, "args", args);
    map_set(both, "kwargs", kwargs);
    return both;
}

static struct value *args_as_tuple(struct call *call)
{
    struct value *args = call_value(call, "args");

    args->tuple = true;
    return args;
}

static struct value *test_arg(struct call *call)
{
    return args_and_kwargs(call, args_as_tuple(call), test_kwarg(call));
}

static struct value *test_arg_clean(struct call *call)
{
    return args_and_kwargs(call, args_as_tuple(call), call_value(call, "kwargs"));
}

static struct value *test_arg_repr(struct call *call)
{
    struct arena *arena = call->arena;

    return args_and_kwargs(call, value_text(arena, value_repr(arena, args_as_tuple(call))),
                           value_text(arena, value_repr(arena, test_kwarg(call))));
}

static struct value *class_of(struct arena *arena, const struct value *value)
{
    return value_printf(arena, "<class '%s'>", value_type_name(value));
}

static struct value *test_arg_type(struct call *call)
{
    struct value *args = call_value(call, "args");
    struct value *kwargs = test_kwarg(call);

    for (size_t i = 0; i < args->count; i++)
        args->items[i] = class_of(call->arena, args->items[i]);
    for (size_t i = 0; i < kwargs->count; i++)
        kwargs->entries[i].value = class_of(call->arena, kwargs->entries[i].value);
    return args_and_kwargs(call, args, kwargs);
}

static struct value *with_time_since(struct call *call, const struct value *result, double start)
{
    struct value *pair = value_list(call->arena);

    list_append(pair, result);
    list_append(pair, value_float(call->arena, clock_steady() - start));
    pair->tuple = true;
    return pair;
}

static struct value *test_fib(struct call *call)
{
    double start = clock_steady();
    int64_t position = call_int(call, "num");
    int64_t previous = 1;
    int64_t current = 0;

    if (position < 0 || position > LARGEST_FIBONACCI)
        return call_refuse(call, "num must be from 0 to %d", LARGEST_FIBONACCI);
    for (int64_t i = 0; i < position; i++) {
        int64_t next = previous + current;

        previous = current;
        current = next;
    }
    return with_time_since(call, value_int(call->arena, current), start);
}

/* Salt halves with Python's /, so its steps are floats from the first halving on. */
static struct value *test_collatz(struct call *call)
{
    double start = clock_steady();
    struct value *steps = value_list(call->arena);
    bool halved = false;

    if (call_int(call, "start") < 1)
        return call_refuse(call, "start must be 1 or more");
    for (double step = call_number(call, "start"); step > 1;) { /* NOLINT(cert-flp30-c) */
        bool even = fmod(step, 2) == 0;

        list_append(steps, halved ? value_float(call->arena, step) : value_int(call->arena, (int64_t)step));
        step = even ? step / 2 : step * 3 + 1;
        halved = halved || even;
    }
    return with_time_since(call, steps, start);
}

static struct value *test_retcode(struct call *call)
{
    call->retcode = (int)call_int(call, "code");
    return value_bool(true);
}

static struct value *test_exception(struct call *call)
{
    return call_fail(call, "%s", value_str(call->arena, call_value(call, "message")));
}

static struct value *test_assertion(struct call *call)
{
    return call_bool(call, "assertion") ? value_null() : call_fail(call, "AssertionError");
}

#define ANY_ARGUMENTS PARAMS(VARARGS("args"), KWARGS("kwargs"))

static const struct function functions[] = {
    {"ping", test_true, NO_PARAMS, "Return True, to show that the minion answers."},
    {"true", test_true, NO_PARAMS, "Return True."},
    {"false", test_false, NO_PARAMS, "Return False."},
    {"echo", test_echo, PARAMS(REQUIRED("text", PARAM_ANY)), "Return the text."},
    {"outputter", test_outputter, PARAMS(REQUIRED("data", PARAM_ANY)),
     "Return the data, to try an outputter on it."},
    {"sleep", test_sleep, PARAMS(REQUIRED("length", PARAM_NUMBER)), "Wait for that many seconds."},
    {"rand_sleep", test_rand_sleep, PARAMS(OPTIONAL("max", PARAM_INT, "60")),
     "Sleep for up to max seconds, chosen at random."},
    {"version", test_version, NO_PARAMS, "Return the release of Salt that this Brine follows."},
    {"versions_information", test_versions_information, NO_PARAMS,
     "Return the versions of Brine and the kernel, as data."},
    {"versions_report", test_versions_report, NO_PARAMS,
     "Return the versions of Brine and the kernel, as text."},
    ALIAS("versions", "versions_report"),
    {"conf_test", test_conf_test, NO_PARAMS, "Return the option test.foo."},
    {"get_opts", test_get_opts, NO_PARAMS, "Return the minion's options, with its grains."},
    ALIAS("opts_pkg", "get_opts"),
    {"attr_call", test_attr_call, NO_PARAMS, "Return the grains."},
    {"cross_test", test_cross_test,
     PARAMS(REQUIRED("func", PARAM_CSTRING), OPTIONAL("args", PARAM_LIST, "None")),
     "Call another function, as a template would.", .calls = CALLS_FUNCTION},
    {"try", test_try,
     PARAMS(REQUIRED("module", PARAM_CSTRING), OPTIONAL("return_try_exception", PARAM_BOOL, "False"),
            KWARGS("kwargs")),
     "Call another function. If it fails, return None, or else its message.", .calls = CALLS_FUNCTION},
    {"kwarg", test_kwarg, PARAMS(KWARGS("kwargs")),
     "Return the keywords, and the job's fields as __pub_NAME."},
    {"arg", test_arg, ANY_ARGUMENTS, "Return the arguments, and the job's fields as __pub_NAME."},
    {"arg_clean", test_arg_clean, ANY_ARGUMENTS, "Return the arguments."},
    {"arg_repr", test_arg_repr, ANY_ARGUMENTS, "Return the arguments as Python would write them."},
    {"arg_type", test_arg_type, ANY_ARGUMENTS, "Return the type of each argument."},
    {"fib", test_fib, PARAMS(REQUIRED("num", PARAM_INT)),
     "Return a Fibonacci number, and the seconds that it took."},
    {"collatz", test_collatz, PARAMS(REQUIRED("start", PARAM_INT)),
     "Return a Collatz sequence, and the seconds that it took."},
    {"retcode", test_retcode, PARAMS(OPTIONAL("code", PARAM_INT, "42")), "End the job with that code."},
    {"exception", test_exception, PARAMS(OPTIONAL("message", PARAM_ANY, "'Test Exception'")),
     "Fail with that message."},
    {"assertion", test_assertion, PARAMS(REQUIRED("assertion", PARAM_BOOL)), "Fail unless it is true."},
    {0},
};

const struct module exec_test = {"test", functions};
