/* The execution module state: applying states, and showing what would be applied. */
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/value/strlist.h"
#include "highstate/catalog.h"
#include "highstate/lock.h"
#include "highstate/result.h"
#include "highstate/sls.h"
#include "highstate/tops.h"
#include "modules/common/state_event.h"
#include "modules/common/state_pause.h"
#include "modules/exec/state/apply.h"
#include "modules/exec/state/check.h"
#include "modules/exec/state/disable.h"
#include "store/running.h"

static const char *saltenv_of(const struct session *session)
{
    return session->host.config->saltenv ? session->host.config->saltenv : "base";
}

static struct value *within_whitelist(struct call *call, struct value *matches)
{
    const struct value *allowed = strlist_from(call->arena, call_names(call, "whitelist"));

    for (size_t i = 0;
         (call_bool(call, "whitelist") || call_lists_none(call, "whitelist")) && i < matches->count; i++) {
        const struct value *names = matches->entries[i].value;

        matches->entries[i].value = strlist_without(names, strlist_without(names, allowed));
    }
    return matches;
}

static struct value *from_top(struct call *call, struct session *session)
{
    return sls_render_matches(session, within_whitelist(call, session->matches));
}

/* A highstate that finds nothing to do has the result of one failed state. */
static struct value *from_top_to_run(struct call *call, struct session *session)
{
    const struct value *matches = session->matches;
    struct value *high = from_top(call, session);

    if (!high || high->count || session_failed(session))
        return high;

    const char *why = matches->count ? "The SLS files that the top file gives this minion hold no states"
                                     : "No top file or master_tops entry matches this minion";
    struct value *result = result_new(call->arena, RESULT_FAILED, "%s", why);

    log_error("%s applies nothing: %s", call->name, why);
    map_set_text(result, "name", "No States");
    map_set_int(result, "__run_num__", 0);
    map_set(high, "no_|-states_|-states_|-None", result);
    call->retcode = RETCODE_STATE_FAILED;
    return high;
}

static struct value *from_mods(struct call *call, struct session *session)
{
    struct value *matches = value_map(call->arena);

    map_set(matches, saltenv_of(session), call_names(call, "mods"));
    return sls_render_matches(session, matches);
}

static struct value *from_mods_to_run(struct call *call, struct session *session)
{
    const struct value *mods = strlist_from(call->arena, call_names(call, "mods"));
    struct value *names = value_list(call->arena);

    for (size_t i = 0; i < mods->count; i++)
        list_extend(names, catalog_expand(session, saltenv_of(session), strlist_at(mods, i)));

    struct value *refusal = disable_refuse_sls(call, names);

    return refusal ? refusal : from_mods(call, session);
}

static struct value *from_data(struct call *call, struct session *session)
{
    return sls_take_data(session, call_value(call, "data"), saltenv_of(session));
}

static struct value *from_arguments(struct call *call, struct session *session)
{
    struct value *arguments = value_list(call->arena);
    struct value *body = value_map(call->arena);
    struct value *data = value_map(call->arena);

    list_append(arguments, call_value(call, "kwargs"));
    map_put(body, call_value(call, "fun"), arguments);
    map_put(data, call_value(call, "name"), body);
    return sls_take_data(session, data, saltenv_of(session));
}

static struct value *from_text(struct call *call, struct session *session)
{
    return sls_render_source(session,
                             &(struct render_source){&session->host, call_bytes(call, "tem"),
                                                     "<template-str>", .saltenv = saltenv_of(session)},
                             true);
}

static struct value *from_file(struct call *call, struct session *session)
{
    struct render_source source = {&session->host, .name = call_cstring(call, "tem"),
                                   .saltenv = saltenv_of(session)};

    if (!bytes_ends_with(bytes_of(source.name), BYTES(".sls")))
        source.name = arena_printf(call->arena, "%s.sls", source.name);
    return file_read(call->arena, source.name, &source.text, call->err)
               ? sls_render_source(session, &source, false)
               : NULL;
}

static struct value *top_names(UNUSED struct call *call, struct session *session)
{
    return tops_matches(session);
}

static struct value *check_report(struct call *call, struct session *session)
{
    const struct value *matches = session->matches;
    enum check_scope scope = !matches ? CHECK_NAMED : matches->count ? CHECK_HIGHSTATE : CHECK_TREE;
    struct value *high = matches ? from_top(call, session) : from_mods(call, session);

    return high ? state_check(call, session, high, scope) : NULL;
}

static struct value *check(struct call *call)
{
    return apply_plan_run(call, (struct apply_plan){APPLY_SHOW_DATA, check_report, .is_test = true,
                                                    .matches_top = !call_bool(call, "mods")});
}

static struct value *run_top(struct call *call, struct apply_plan plan)
{
    struct value *refusal = disable_refuse_highstate(call);

    plan.goal = APPLY_RUN;
    plan.matches_top = true;
    plan.gather = from_top_to_run;
    return refusal ? refusal : apply_plan_run(call, plan);
}

static struct value *state_highstate(struct call *call)
{
    return run_top(call, (struct apply_plan){0});
}

static struct value *state_sls(struct call *call)
{
    return apply_plan_run(call, (struct apply_plan){APPLY_RUN, from_mods_to_run, .has_one_saltenv = true});
}

static struct value *state_apply(struct call *call)
{
    return call_bool(call, "mods") || call_lists_none(call, "mods") ? state_sls(call) : state_highstate(call);
}

static struct value *state_top(struct call *call)
{
    return run_top(call, (struct apply_plan){.top_file = call_cstring(call, "topfn")});
}

static struct value *state_sls_id(struct call *call)
{
    return apply_plan_run(call,
                          (struct apply_plan){APPLY_RUN, from_mods_to_run,
                                              .only_id = call_cstring(call, "id_"), .has_one_saltenv = true});
}

static struct value *state_single(struct call *call)
{
    return apply_plan_run(call, (struct apply_plan){APPLY_RUN, from_arguments, .is_single = true});
}

static struct value *state_high(struct call *call)
{
    return apply_plan_run(call, (struct apply_plan){APPLY_RUN, from_data});
}

static struct value *state_template(struct call *call)
{
    return apply_plan_run(call, (struct apply_plan){APPLY_RUN, from_file});
}

static struct value *state_template_str(struct call *call)
{
    return apply_plan_run(call, (struct apply_plan){APPLY_RUN, from_text});
}

static struct value *state_show_top(struct call *call)
{
    return apply_plan_run(call, (struct apply_plan){APPLY_SHOW_DATA, top_names});
}

static struct value *state_show_highstate(struct call *call)
{
    return apply_plan_run(call, (struct apply_plan){APPLY_SHOW_HIGH, from_top, .matches_top = true});
}

static struct value *state_show_lowstate(struct call *call)
{
    return apply_plan_run(call, (struct apply_plan){APPLY_SHOW_LOW, from_top, .matches_top = true});
}

static struct value *state_show_sls(struct call *call)
{
    return apply_plan_run(call, (struct apply_plan){APPLY_SHOW_HIGH, from_mods, .has_one_saltenv = true});
}

static struct value *state_show_low_sls(struct call *call)
{
    return apply_plan_run(call, (struct apply_plan){APPLY_SHOW_WRITTEN, from_mods, .has_one_saltenv = true});
}

static struct value *state_show_states(struct call *call)
{
    struct value *lows = state_show_lowstate(call);
    struct value *names = value_map(call->arena);

    if (!lows || call->retcode)
        return lows;
    for (size_t i = 0; i < lows->count; i++)
        map_put(names, map_get(lows->items[i], "__sls__"), value_null());
    return map_keys(call->arena, names);
}

static struct value *state_sls_exists(struct call *call)
{
    const struct value *high = state_show_sls(call);

    return high ? value_bool(high->type == VALUE_MAP) : NULL;
}

static struct value *state_test(struct call *call)
{
    return call_bool(call, "mods") || call_lists_none(call, "mods")
               ? apply_plan_run(call, (struct apply_plan){APPLY_RUN, from_mods_to_run, .is_test = true,
                                                          .has_one_saltenv = true})
               : run_top(call, (struct apply_plan){.is_test = true});
}

static struct value *state_running(struct call *call)
{
    const struct value *jobs = running_list(call->arena, call->host->config, call->err);
    struct value *lines = value_list(call->arena);

    for (size_t i = 0; jobs && i < jobs->count; i++) {
        if (bytes_starts_with(value_content(map_get(jobs->items[i], "fun")), BYTES("state.")))
            list_append_text(lines, lock_describe_holder(call->arena, jobs->items[i]));
    }
    return jobs ? lines : NULL;
}

#define COMMON APPLY_PARAMS, APPLY_TREE_PARAMS, STRAY_KEYWORDS
#define MODS REQUIRED("mods", PARAM_ANY)

static const struct param top_params[] = {COMMON, {0}};
static const struct param sls_params[] = {MODS, COMMON, {0}};

static const struct function functions[] = {
    {"apply", state_apply, PARAMS(OPTIONAL("mods", PARAM_ANY, "None"), COMMON),
     "Apply these SLS files, or without any, all that the top file gives this minion.", "highstate"},
    {"highstate", state_highstate, top_params, "Apply all that the top file gives this minion.", "highstate"},
    {"top", state_top, PARAMS(REQUIRED("topfn", PARAM_CSTRING), COMMON),
     "Apply all that another top file gives this minion.", "highstate"},
    {"sls", state_sls, sls_params, "Apply these SLS files.", "highstate"},
    {"sls_id", state_sls_id, PARAMS(REQUIRED("id_", PARAM_CSTRING), MODS, COMMON),
     "Apply one ID of these SLS files, and the states that it needs.", "highstate"},
    {"single", state_single,
     PARAMS(REQUIRED("fun", PARAM_CSTRING), REQUIRED("name", PARAM_STRING), APPLY_PARAMS, KWARGS("kwargs")),
     "Apply one state function. Further keywords are its arguments.", "highstate", .calls = CALLS_STATE},
    {"high", state_high, PARAMS(REQUIRED("data", PARAM_MAP), COMMON), "Apply states that are given as data.",
     "highstate", .calls = CALLS_HIGH_DATA},
    {"template", state_template, PARAMS(REQUIRED("tem", PARAM_CSTRING), COMMON),
     "Apply an SLS file that is on the minion.", "highstate", .calls = CALLS_ANYTHING},
    {"template_str", state_template_str, PARAMS(REQUIRED("tem", PARAM_STRING), COMMON),
     "Apply the text of an SLS file.", "highstate", .calls = CALLS_ANYTHING},
    {"show_top", state_show_top, top_params, "Return the SLS files that the top file gives this minion."},
    {"show_highstate", state_show_highstate, top_params,
     "Return the states of a highstate, as they are declared."},
    {"show_lowstate", state_show_lowstate, top_params,
     "List the states of a highstate, in the order of a run."},
    {"show_sls", state_show_sls, sls_params, "Return the states of these SLS files, as they are declared."},
    {"show_low_sls", state_show_low_sls, sls_params,
     "List the states of these SLS files, in the order of a run."},
    {"show_states", state_show_states, top_params, "List the SLS files of a highstate."},
    {"sls_exists", state_sls_exists, sls_params, "Say whether these SLS files exist and compile."},
    {"test", state_test, PARAMS(OPTIONAL("mods", PARAM_ANY, "None"), COMMON), "As apply with test=True.",
     "highstate"},
    {"disable", state_disable, PARAMS(REQUIRED("states", PARAM_ANY)),
     "Keep the highstate, these SLS files, or the state functions that these globs match from running."},
    {"enable", state_enable, PARAMS(REQUIRED("states", PARAM_ANY)), "Undo disable for these names."},
    {"list_disabled", state_list_disabled, NO_PARAMS, "List what is disabled."},
    PAUSE_FUNCTIONS,
    {"get_pauses", state_get_pauses, PARAMS(OPTIONAL("jid", PARAM_ANY, "None")),
     "Return what pause and soft_kill have asked of the jobs that are under way."},
    {"running", state_running, NO_PARAMS, "List the state runs that are under way."},
    {"check", check, PARAMS(OPTIONAL("mods", PARAM_ANY, "None"), COMMON),
     "List what these SLS files, or the highstate, use that Brine or this machine lacks. It applies "
     "nothing."},
    STATE_EVENT_FUNCTION("'minion'"),
    {0},
};

const struct module exec_state = {"state", functions};
