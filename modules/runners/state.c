/* The runner module state. Orchestration: states that run on the master. */
#include "common/config/identity.h"
#include "common/format/arguments.h"
#include "highstate/session.h"
#include "modules/common/state_event.h"
#include "modules/common/state_pause.h"
#include "modules/grains/grains.h"

/* A host like that of a minion with the master's id. */
static struct host *host_for_states(struct call *call)
{
    struct host *host = arena_alloc(call->arena, sizeof *host);
    struct value *options = value_map(call->arena);
    const char *id = identity_find(call->host->config);

    map_set_text(options, "id", id);
    map_set_text(options, "file_client", "local");
    *host = *call->host;
    host->grains = grains_of_master(call->arena, host->config, id, call->err);
    host->config = host->grains ? session_configure(call->arena, host->config, options, call->err) : NULL;
    return host->config ? host : NULL;
}

/* The row's `data` names the execution function, which takes the same arguments. */
static struct value *orchestrate(struct call *call)
{
    struct host *host = host_for_states(call);
    struct value *keywords = call_value(call, "kwargs");
    struct value *by_id = value_map(call->arena);
    struct value *report = value_map(call->arena);

    if (!host)
        return NULL;
    map_remove(keywords, "orchestration_jid");
    map_set(keywords, "concurrent", value_bool(true));

    struct outcome outcome = registry_run(host->functions, host, call->arena, call->function->data,
                                          arguments_join(call->arena, call_value(call, "args"), keywords));

    if (outcome.kind != OUTCOME_RETURNED)
        return call_fail(call, "%s", outcome.cause);
    call->retcode = outcome.retcode != 0;
    map_set(by_id, host->config->id, outcome.value);
    if (!outcome.outputter)
        return by_id;
    map_set(report, "data", by_id);
    map_set_text(report, "outputter", outcome.outputter);
    map_set_int(report, "retcode", call->retcode);
    return report;
}

static const struct param params[] = {VARARGS("args"), KWARGS("kwargs"), {0}};

static const struct function functions[] = {
    STATE_EVENT_FUNCTION("'master'"),
    {"orchestrate", orchestrate, params,
     "Apply SLS files on the master. It takes the arguments of the function state.sls.", .data = "state.sls"},
    ALIAS("orch", "orchestrate"),
    ALIAS("sls", "orchestrate"),
    {"orchestrate_high", orchestrate, params, "The same for state.high.", .data = "state.high",
     .calls = CALLS_DATA},
    {"orchestrate_single", orchestrate, params, "The same for state.single.", .data = "state.single",
     .calls = CALLS_DATA},
    {"orchestrate_show_sls", orchestrate, params, "The same for state.show_sls.", .data = "state.show_sls"},
    ALIAS("orch_show_sls", "orchestrate_show_sls"),
    PAUSE_FUNCTIONS,
    ALIAS("set_pause", "pause"),
    ALIAS("rm_pause", "resume"),
    {0},
};

const struct module runner_state = {"state", functions};
