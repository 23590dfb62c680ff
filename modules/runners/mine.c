/* The runner module mine: the mine, from the master. */
#include "auth/mine.h"

#include "common/registry/module.h"
#include "transport/client/job.h"

static struct value *mine_get(struct call *call)
{
    struct mine_query query = {NULL, call_value(call, "tgt"), call_cstring(call, "tgt_type"),
                               call_value(call, "fun")};

    return mine_read(call->arena, call->host->config, &query, call->err);
}

static struct value *mine_update(struct call *call)
{
    const struct config *config = call->host->config;
    struct job_order order = {call_value(call, "tgt"), call_cstring(call, "tgt_type"),
                              value_text(call->arena, "mine.update"), .timeout = config->timeout};
    struct value *arguments = value_list(call->arena);

    list_append(arguments, call_value(call, "clear"));
    list_append(arguments, call_value(call, "mine_functions"));
    order.arg = arguments;
    return job_run_for_retcode(call->arena, config, &order, &call->retcode, call->err);
}

#define TARGET_TYPE OPTIONAL("tgt_type", PARAM_CSTRING, "'glob'")

static const struct function functions[] = {
    {"get", mine_get, PARAMS(REQUIRED("tgt", PARAM_ANY), REQUIRED("fun", PARAM_ANY), TARGET_TYPE),
     "Return the targeted minions' entries of that name, whatever their allow_tgt."},
    {"update", mine_update,
     PARAMS(REQUIRED("tgt", PARAM_ANY), TARGET_TYPE, OPTIONAL("clear", PARAM_BOOL, "False"),
            OPTIONAL("mine_functions", PARAM_ANY, "None")),
     "Have the targeted minions update their entries.", .calls = CALLS_MINE_FUNCTIONS},
    {0},
};

const struct module runner_mine = {"mine", functions};
