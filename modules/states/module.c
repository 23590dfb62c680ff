/* The state module module: execution functions as states. */
#include "common/base/log.h"
#include "common/base/nearest.h"
#include "common/registry/bind.h"
#include "common/registry/limits.h"
#include "common/registry/registry.h"
#include "highstate/arguments.h"
#include "modules/states/common/report.h"

/* False, or a map that holds a false `result` or a `retcode`, at any depth. */
static bool reports_failure(const struct value *returned, size_t depth)
{
    if (returned->type != VALUE_MAP)
        return !depth && returned->type == VALUE_BOOL && !returned->boolean;

    const struct value *reply = map_get(returned, "result");

    if ((value_is(reply, VALUE_BOOL) && !reply->boolean) || value_truthy(map_get(returned, "retcode")))
        return true;
    for (size_t i = 0; i < returned->count && depth < VALUE_MAX_DEPTH; i++) {
        if (reports_failure(returned->entries[i].value, depth + 1))
            return true;
    }
    return false;
}

/* The compiler takes these names for itself, so a function's are written m_name and so on. */
static struct value *take_argument(struct value *given, const char *name)
{
    struct value *value = map_remove(given, arena_printf(given->arena, "m_%s", name));

    return value ? value : map_remove(given, name);
}

/*
 * Trees pass keywords that nothing takes, and those are dropped. A keyword that the function nearly takes,
 * or that asks for a test, was meant.
 */
static bool may_drop(struct call *call, const struct function *function, struct entry stray)
{
    static const char *const conditions[] = {"creates", "onchanges", "onlyif", "unless"};
    struct nearest nearest = {value_str(call->arena, stray.key)};

    for (const struct param *param = function->params; param->name; param++) {
        if (param_is_named(param) && *param->name == *nearest.wanted)
            nearest_offer(&nearest, param->name);
    }
    for (size_t i = 0; i < COUNT_OF(conditions); i++)
        nearest_offer(&nearest, conditions[i]);
    if (nearest.best && !nearest.distance)
        return error_set(call->err,
                         "Refused: the argument '%s' would be dropped. It belongs beside the function",
                         nearest.wanted);
    if (nearest.best)
        return error_set(call->err, "Refused: the argument '%s' would be dropped. Did you mean '%s'?",
                         nearest.wanted, nearest.best);
    if (function->deletes)
        return error_set(call->err, "Refused: the argument '%s' is unknown, and this function deletes",
                         nearest.wanted);
    return !value_is_text(stray.key, "test") || !value_truthy(stray.value) ||
           error_set(call->err,
                     "Refused: the argument 'test' would be dropped, as the function has no test mode");
}

/* Some functions drop the keywords that they do not know, with a warning. */
static struct value *call_with(struct call *call, const char *name, const struct value *args,
                               const struct value *kwargs)
{
    const struct function *function = registry_find(call->host->functions, call->host, name);
    bool drops = false;

    for (const struct param *param = function->params; param->name; param++)
        drops |= param->kind == PARAM_STRAYS;
    for (size_t i = 0; drops && i < kwargs->count; i++) {
        if (!arguments_declared(function, value_content(kwargs->entries[i].key)) &&
            !may_drop(call, function, kwargs->entries[i]))
            return NULL;
    }
    return limits_call(call->host, call->arena, name, args, kwargs, call->err);
}

/* Where Salt's function takes any keyword, and so gets them in `kwargs`, Brine's may name each one. */
static void unpack_kwargs(const struct function *function, struct value *given)
{
    for (const struct param *param = function->params; param->name; param++) {
        if (param->kind == PARAM_KWARGS || param->kind == PARAM_STRAYS || str_is(param->name, "kwargs"))
            return;
    }
    if (value_is(map_get(given, "kwargs"), VALUE_MAP))
        map_update(given, map_remove(given, "kwargs"));
}

/* The older form: the function is the state's name, and its arguments stand beside that. */
static bool sort_arguments(struct call *call, const struct function *function, struct value *args,
                           struct value *kwargs)
{
    struct value *given = call_value(call, "kwargs");
    bool by_position = value_truthy(map_get(given, "args"));

    /* The run has taken it for itself. */
    if (arguments_declared(function, BYTES("saltenv")))
        map_update(kwargs, MAP_PICK(call->arena, call->host->run.low, "saltenv"));
    unpack_kwargs(function, given);
    for (const struct param *param = function->params; param->name; param++) {
        /* Salt's names for these two are nearly always args and kwargs. */
        const char *name = param->kind == PARAM_VARARGS ? "args"
                           : param_is_named(param)      ? param->name
                                                        : "kwargs";
        const struct value *value = take_argument(given, name);

        if (value && param->kind == PARAM_VARARGS && value->type == VALUE_LIST)
            list_extend(args, value);
        else if (value && param_is_named(param) && by_position && !param->fallback)
            list_append(args, value);
        else if (value && param_is_named(param))
            map_set(kwargs, name, value);
        else if (value_is(value, VALUE_MAP))
            map_update(kwargs, value);
        else if (value)
            return error_set(call->err, "'%s' has the wrong type", name);
    }
    for (size_t i = 0; i < given->count; i++) {
        if (!may_drop(call, function, given->entries[i]))
            return false;
    }
    if (given->count)
        log_warning("module.run does not pass these on to %s: %s", call_cstring(call, "name"),
                    strlist_join(map_keys(call->arena, given), ", "));
    return true;
}

static struct value *run_named(struct call *call)
{
    const char *name = call_cstring(call, "name");
    const struct function *function = registry_find(call->host->functions, call->host, name);
    struct value *args = value_list(call->arena);
    struct value *kwargs = value_map(call->arena);

    if (!function)
        return state_failed(call, "Module function %s is not available", name);
    if (call_is_test(call))
        return state_pending(call, "Would call %s", name);

    const struct value *returned =
        sort_arguments(call, function, args, kwargs) ? call_with(call, name, args, kwargs) : NULL;

    if (!returned)
        return NULL;

    bool failed = call->host->retcode || reports_failure(returned, 0);

    return state_change(
        result_new(call->arena, failed ? RESULT_FAILED : RESULT_GOOD, "Module function %s executed", name),
        "ret", returned);
}

/* Of a list, the maps are keywords and the rest are positional. */
static struct value *call_listed(struct call *call, const char *name, const struct value *given)
{
    struct value *args = value_list(call->arena);
    struct value *kwargs = given->type == VALUE_MAP ? value_copy(call->arena, given) : value_map(call->arena);

    for (size_t i = 0; given->type == VALUE_LIST && i < given->count; i++) {
        if (given->items[i]->type == VALUE_MAP)
            map_update(kwargs, given->items[i]);
        else
            list_append(args, given->items[i]);
    }
    return call_with(call, name, args, kwargs);
}

/* Returns whether it succeeded. A name may end in ":ANYTHING", so that one function can be listed twice. */
static bool run_one(struct call *call, const char *key, struct value *comments, struct value *changes)
{
    const char *name = str_before(call->arena, key, ":");

    if (!registry_find(call->host->functions, call->host, name)) {
        COMMENT_ADD(comments, "Unavailable function: %s.", name);
        return false;
    }
    if (call_is_test(call)) {
        COMMENT_ADD(comments, "Would call %s", name);
        return true;
    }

    const struct value *returned = call_listed(call, name, map_get(call_value(call, "kwargs"), key));

    if (!returned) {
        COMMENT_ADD(comments, "'%s' failed: %s", key, call->err->text);
        return false;
    }

    const struct value *said = returned->type == VALUE_MAP ? map_get(returned, "comment") : returned;
    bool failed = call->host->retcode || reports_failure(returned, 0);

    COMMENT_ADD(comments, failed ? "'%s' failed: %s" : "%s: %s", key,
                said     ? value_str(call->arena, said)
                : failed ? "(error message N/A)"
                         : "Success");
    if (!failed)
        map_set(changes, key, returned);
    return !failed;
}

static struct value *run(struct call *call)
{
    const struct value *given = call_value(call, "kwargs");
    struct value *comments = value_list(call->arena);
    struct value *changes = value_map(call->arena);
    bool succeeded = true;

    for (size_t i = 0; i < given->count; i++) {
        if (!strchr(map_key_text(given, i), '.'))
            return run_named(call);
    }
    if (!given->count)
        return run_named(call);
    for (size_t i = 0; i < given->count; i++)
        succeeded &= run_one(call, map_key_text(given, i), comments, changes);
    return state_changes(result_new(call->arena,
                                    !succeeded           ? RESULT_FAILED
                                    : call_is_test(call) ? RESULT_PENDING
                                                         : RESULT_GOOD,
                                    "%s", strlist_join(comments, ", ")),
                         changes);
}

static struct value *do_nothing(struct call *call)
{
    return state_good(call, "%s", "");
}

static const struct param params[] = {STATE_NAME, LACKING("returner", "None"), KWARGS("kwargs"), {0}};

static const struct function functions[] = {
    {"run", run, params, "Call the execution functions that are listed, or the one that is the name.",
     .calls = CALLS_MODULE_STATE},
    {"wait", do_nothing, params, "As run, but only when something that it watches has changed.",
     .calls = CALLS_MODULE_STATE},
    ALIAS("watch", "wait"),
    {"mod_watch", run, params, "React to a change in a watched state.", .calls = CALLS_MODULE_STATE},
    {0},
};

const struct module state_module = {"module", functions, MODULE_HIDES_CHANGES};
