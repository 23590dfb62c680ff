/* The state module salt: the steps of an orchestration. */
#include "modules/states/common/report.h"
#include "modules/states/salt/dispatch.h"
#include "modules/states/salt/runners.h"
#include "modules/states/salt/wait_for_event.h"

/* The results of one step, by minion. */
struct step_results {
    struct value *returns; /* {minion: its result}, of those that are worth showing */
    struct value *failed;
    struct value *unchanged;
};

static struct step_results step_results_new(struct arena *arena)
{
    return (struct step_results){value_map(arena), value_list(arena), value_list(arena)};
}

static void note_failure(const struct call *call, struct step_results *results, const struct value *minion)
{
    if (!list_contains(call_names(call, "fail_minions"), minion))
        list_append(results->failed, minion);
}

static struct value *with_jid(struct value *result, const struct value *replies)
{
    const struct value *jid = replies->count ? map_get(replies->entries[0].value, "jid") : NULL;

    if (jid)
        map_set(result, "__jid__", jid);
    return result;
}

static void record_state_run(const struct call *call, struct step_results *results, struct entry reply)
{
    const struct value *states = map_get(reply.value, "ret");
    bool failed = states->type != VALUE_MAP || map_get(reply.value, "failed");
    bool changed = false;

    for (size_t i = 0; states->type == VALUE_MAP && i < states->count; i++) {
        /* A result that is no map is the refusal of a disabled highstate. */
        failed |= states->entries[i].value->type != VALUE_MAP ||
                  result_kind(states->entries[i].value) == RESULT_FAILED;
        changed |= result_has_changes(states->entries[i].value);
    }
    if (failed)
        note_failure(call, results, reply.key);
    if (failed || changed)
        map_put(results->returns, reply.key, states);
    else
        list_append(results->unchanged, reply.key);
}

static struct value *report_runs(struct call *call, const struct step_results *results)
{
    struct arena *arena = call->arena;
    bool is_test = call_is_test(call) || call_bool(call, "test");
    const char *updated =
        results->returns->count
            ? arena_printf(arena, " Updating %s.", strlist_join(map_keys(arena, results->returns), ", "))
            : "";
    const char *unchanged = results->unchanged->count ? arena_printf(arena, " No change on %s.",
                                                                     strlist_join(results->unchanged, ", "))
                                                      : "";
    struct value *result =
        results->failed->count > call_int(call, "allow_fail")
            ? state_failed(call, "Run failed on minions: %s", strlist_join(results->failed, ", "))
            : result_new(arena, is_test && results->returns->count ? RESULT_PENDING : RESULT_GOOD,
                         "States ran successfully.%s%s", updated, unchanged);

    return results->returns->count
               ? state_change(state_change_text(result, "out", "highstate"), "ret", results->returns)
               : result;
}

static struct value *state_options(const struct call *call)
{
    static const char *const passed_on[] = {"test",    "pillar", "pillarenv", "saltenv",
                                            "exclude", "queue",  "concurrent"};
    struct value *options = value_map(call->arena);

    for (size_t i = 0; i < COUNT_OF(passed_on); i++) {
        if (call_given(call, passed_on[i]))
            map_set(options, passed_on[i], call_value(call, passed_on[i]));
    }
    /* Not even `test: False` may make a test=True run change something. */
    if (call_is_test(call))
        map_set(options, "test", value_bool(true));
    return options;
}

static struct value *salt_state(struct call *call)
{
    struct arena *arena = call->arena;
    const char *function = call_bool(call, "highstate") ? "state.highstate"
                           : call_bool(call, "top")     ? "state.top"
                                                        : "state.sls";
    const char *subject = call_bool(call, "top")
                              ? call_cstring(call, "top")
                              : strlist_join(strlist_from(arena, call_names(call, "sls")), ",");
    struct step_results results = step_results_new(arena);

    if (!call_bool(call, "highstate") && !*subject)
        return call_fail(call, "sls or highstate is required");

    const struct value *replies = dispatch_job(
        call, function, STRLIST(arena, call_bool(call, "highstate") ? NULL : subject), state_options(call));

    if (!replies)
        return NULL;
    if (!replies->count && call_bool(call, "expect_minions"))
        return call_fail(call, "No minions returned");
    for (size_t i = 0; i < replies->count; i++) {
        if (call_bool(call, "expect_minions") || !map_get(replies->entries[i].value, "failed"))
            record_state_run(call, &results, replies->entries[i]);
    }
    return with_jid(report_runs(call, &results), replies);
}

static bool record_return(struct call *call, struct step_results *results, struct entry reply)
{
    const struct value *returned = map_get(reply.value, "ret");
    bool failed =
        value_truthy(map_get(reply.value, "retcode")) || (returned->type == VALUE_BOOL && !returned->boolean);

    if (!failed && call_given(call, "fail_function")) {
        struct value *args = value_list(call->arena);

        list_append(args, returned);

        const struct value *passes = call_other(call, call_cstring(call, "fail_function"), args, NULL);

        if (!passes)
            return false;
        failed = !value_truthy(passes);
    }
    if (failed)
        note_failure(call, results, reply.key);
    map_put(results->returns, reply.key, returned);
    return true;
}

static struct value *salt_function(struct call *call)
{
    const char *name = call_cstring(call, "name");
    const struct value *given = call_value(call, "arg");
    struct step_results results = step_results_new(call->arena);

    if (call_is_test(call))
        return state_pending(call, "Would run %s on %s", name,
                             value_str(call->arena, call_value(call, "tgt")));

    const struct value *replies = dispatch_job(
        call, name,
        given->type == VALUE_LIST
            ? given
            : strlist_split(call->arena, value_is_none(given) ? "" : value_str(call->arena, given)),
        call_value(call, "kwarg"));

    for (size_t i = 0; replies && i < replies->count; i++) {
        if ((call_bool(call, "expect_minions") || !map_get(replies->entries[i].value, "failed")) &&
            !record_return(call, &results, replies->entries[i]))
            return NULL;
    }
    if (!replies || !results.returns->count)
        return replies ? call_fail(call, "No minions responded") : NULL;

    const char *where = strlist_join(map_keys(call->arena, results.returns), ", ");
    struct value *result =
        results.failed->count
            ? state_failed(call, "Running function %s failed on minions: %s Function %s ran on %s.", name,
                           strlist_join(results.failed, ", "), name, where)
            : state_good(call, "Function ran successfully. Function %s ran on %s.", name, where);

    return with_jid(state_change(result, "ret", results.returns), replies);
}

/* salt.runner and salt.wheel, through saltutil's function of the same name. */
static struct value *run_on_master(struct call *call)
{
    const char *kind = call->function->data;
    const char *name = call_cstring(call, "name");
    struct value *keywords = call_value(call, "kwargs");

    if (call_is_test(call))
        return state_pending(call, "%s function '%s' would be executed.", kind, name);
    if (str_is(kind, "Runner"))
        map_set(keywords, "full_return", value_bool(true));

    const struct value *report =
        call_other(call, arena_printf(call->arena, "saltutil.%s", call->function->name),
                   STRLIST(call->arena, name), keywords);

    if (!report)
        return NULL;

    const struct value *returned = map_get(report, "return");
    bool succeeded = runner_succeeded(report);
    struct value *result = result_new(call->arena, succeeded ? RESULT_GOOD : RESULT_FAILED,
                                      "%s function '%s' %s.", kind, name, succeeded ? "executed" : "failed");

    map_set(result, "__jid__", map_get(report, "jid"));
    return state_change(result, "return", returned);
}

static const struct param state_params[] = {STATE_NAME,
                                            DISPATCH_PARAMS,
                                            OPTIONAL("highstate", PARAM_BOOL, "False"),
                                            OPTIONAL("sls", PARAM_ANY, "None"),
                                            OPTIONAL("top", PARAM_CSTRING, "None"),
                                            OPTIONAL("saltenv", PARAM_ANY, "None"),
                                            OPTIONAL("test", PARAM_ANY, "None"),
                                            SECRET("pillar", PARAM_MAP, "None"),
                                            OPTIONAL("pillarenv", PARAM_ANY, "None"),
                                            OPTIONAL("exclude", PARAM_ANY, "None"),
                                            OPTIONAL("queue", PARAM_ANY, "None"),
                                            OPTIONAL("concurrent", PARAM_ANY, "None"),
                                            OPTIONAL("expect_minions", PARAM_BOOL, "True"),
                                            OPTIONAL("allow_fail", PARAM_INT, "0"),
                                            STRAY_KEYWORDS,
                                            {0}};
static const struct param function_params[] = {STATE_NAME,
                                               DISPATCH_PARAMS,
                                               SECRET("arg", PARAM_ANY, "None"),
                                               SECRET("kwarg", PARAM_MAP, "{}"),
                                               OPTIONAL("expect_minions", PARAM_BOOL, "True"),
                                               OPTIONAL("fail_function", PARAM_CSTRING, "None"),
                                               STRAY_KEYWORDS,
                                               {0}};

static const struct function functions[] = {
    {"function", salt_function, function_params, "Run an execution function on some minions."},
    {"parallel_runners", salt_parallel_runners,
     PARAMS(STATE_NAME, REQUIRED("runners", PARAM_ANY), STRAY_KEYWORDS),
     "Call several runners at once: {an ID: [name, arg and kwarg]}."},
    {"runner", run_on_master, PARAMS(STATE_NAME, KWARGS("kwargs")), "Call a runner.", .data = "Runner"},
    {"state", salt_state, state_params, "Apply states on some minions."},
    {"wait_for_event", salt_wait_for_event,
     PARAMS(STATE_NAME, REQUIRED("id_list", PARAM_LIST), OPTIONAL("event_id", PARAM_CSTRING, "'id'"),
            OPTIONAL("timeout", PARAM_NUMBER, "300"), OPTIONAL("node", PARAM_CSTRING, "'master'")),
     "Wait until an event that matches has come from each of id_list."},
    {"wheel", run_on_master, PARAMS(STATE_NAME, KWARGS("kwargs")), "Call a wheel function.", .data = "Wheel"},
    {0},
};

const struct module state_salt = {"salt", functions};
