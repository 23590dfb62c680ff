/* The runner module salt. Execution functions, from the master: here, or on minions. */
#include "common/config/identity.h"
#include "common/format/arguments.h"
#include "common/registry/module.h"
#include "common/registry/registry.h"
#include "modules/grains/grains.h"
#include "pillar/pillar.h"
#include "transport/client/job.h"

static struct value *salt_cmd(struct call *call)
{
    struct arena *arena = call->arena;
    const struct config *config = call->host->config;
    const char *id = identity_find(config);
    struct value *grains = grains_of_master(arena, config, id, call->err);

    if (!grains)
        return NULL;

    struct host host = host_init((struct host_spec){.arena = arena,
                                                    .config = config,
                                                    .functions = call->host->functions,
                                                    .grains = grains,
                                                    .call_depth = call->host->call_depth});

    if (call_bool(call, "with_pillar"))
        host.pillar =
            pillar_compile(arena, config, host.functions, &(struct pillar_request){id, host.grains});

    struct outcome outcome =
        registry_run(host.functions, &host, arena, call_cstring(call, "fun"),
                     arguments_join(arena, call_value(call, "args"), call_value(call, "kwargs")));

    call->retcode = outcome.retcode;
    return outcome.kind == OUTCOME_RETURNED ? outcome.value : call_fail(call, "%s", outcome.cause);
}

static struct value *salt_execute(struct call *call)
{
    const struct config *config = call->host->config;
    struct job_order order = {call_value(call, "tgt"),
                              call_cstring(call, "tgt_type"),
                              call_value(call, "fun"),
                              arguments_join(call->arena, call_value(call, "arg"), call_value(call, "kwarg")),
                              .returner = call_cstring(call, "ret"),
                              .timeout = value_number(call_given(call, "timeout"), config->timeout)};

    return job_run_for_retcode(call->arena, config, &order, &call->retcode, call->err);
}

static const struct function functions[] = {
    {"cmd", salt_cmd,
     PARAMS(REQUIRED("fun", PARAM_CSTRING), VARARGS("args"), OPTIONAL("with_pillar", PARAM_BOOL, "False"),
            KWARGS("kwargs")),
     "Call an execution function on the master itself.", .calls = CALLS_FUNCTION},
    {"execute", salt_execute,
     PARAMS(REQUIRED("tgt", PARAM_ANY), REQUIRED("fun", PARAM_CSTRING), OPTIONAL("arg", PARAM_LIST, "[]"),
            OPTIONAL("timeout", PARAM_NUMBER, "None"), OPTIONAL("tgt_type", PARAM_CSTRING, "'glob'"),
            OPTIONAL("ret", PARAM_CSTRING, "''"), LACKING("jid", "''"), OPTIONAL("kwarg", PARAM_MAP, "{}")),
     "Publish a job, and return {minion: result}.", .calls = CALLS_JOB},
    {0},
};

const struct module runner_salt = {"salt", functions};
