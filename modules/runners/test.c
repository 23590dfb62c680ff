/* The runner module test: runners that do nothing, to try brine-run and peer_run with. */
#include "common/registry/module.h"

static struct value *test_arg(struct call *call)
{
    struct value *given = value_map(call->arena);

    map_set(given, "args", call_value(call, "args"));
    map_set(given, "kwargs", call_value(call, "kwargs"));
    return given;
}

static struct value *test_sleep(struct call *call)
{
    struct value *args = value_list(call->arena);

    list_append(args, call_value(call, "s_time"));
    return call_other(call, "test.sleep", args, NULL);
}

static struct value *test_get_opts(struct call *call)
{
    return value_copy(call->arena, call->host->config->values);
}

static const struct function functions[] = {
    {"arg", test_arg, PARAMS(VARARGS("args"), KWARGS("kwargs")), "Return the arguments."},
    {"get_opts", test_get_opts, NO_PARAMS, "Return the master's configuration."},
    ALIAS("raw_arg", "arg"),
    {"sleep", test_sleep, PARAMS(OPTIONAL("s_time", PARAM_NUMBER, "10")),
     "Sleep for that many seconds, and return True."},
    {0},
};

const struct module runner_test = {"test", functions};
