/* Which minions are there: by who is connected, or by who answers. */
#include "common/registry/module.h"
#include "store/keys.h"
#include "transport/client/publish.h"

static struct value *sorted_ids(struct arena *arena, const struct value *ids, const struct value *of,
                                bool inside)
{
    struct value *chosen = value_list(arena);

    for (size_t i = 0; i < ids->count; i++) {
        if ((map_find(of, ids->items[i]) != NULL) == inside)
            list_append(chosen, ids->items[i]);
    }
    list_sort(chosen);
    return chosen;
}

static struct value *by_connection(struct call *call, bool present)
{
    const struct config *config = call->host->config;
    const struct value *connected = master_connected(call->arena, config, call->err);
    const struct value *ids = call_given(call, "subset");

    if (connected && !ids)
        ids = keys_list(call->arena, config, KEY_ACCEPTED, call->err);
    if (!connected || !ids)
        return NULL;

    struct value *chosen = sorted_ids(call->arena, ids, connected, present);
    struct value *addresses = value_map(call->arena);

    if (!present || !call_bool(call, "show_ip"))
        return chosen;
    for (size_t i = 0; i < chosen->count; i++)
        map_put(addresses, chosen->items[i], map_get(map_find(connected, chosen->items[i]), "address"));
    return addresses;
}

static struct value *manage_present(struct call *call)
{
    return by_connection(call, true);
}

static struct value *manage_not_present(struct call *call)
{
    return by_connection(call, false);
}

static struct value *manage_status(struct call *call)
{
    const struct config *config = call->host->config;
    struct arena *arena = call->arena;
    /* A ping is never still running, so the time for asking about that is added to the wait. */
    double timeout = value_number(call_given(call, "timeout"), config->timeout) +
                     value_number(call_given(call, "gather_job_timeout"), config->gather_job_timeout);
    struct job_order order = {call_value(call, "tgt"),
                              call_cstring(call, "tgt_type"),
                              value_text(arena, "test.ping"),
                              value_list(arena),
                              .timeout = timeout,
                              .gives_up_at_timeout = true};
    const struct value *targeted = master_resolve_target(arena, config, &order, call->err);
    const struct value *answers = targeted ? job_run_and_wait(arena, config, &order, NULL, call->err) : NULL;
    if (!answers)
        return NULL;

    struct value *status = value_map(arena);

    map_set(status, "up", sorted_ids(arena, map_keys(arena, answers), answers, true));
    map_set(status, "down", sorted_ids(arena, targeted, answers, false));
    return status;
}

static struct value *manage_up(struct call *call)
{
    return map_get(manage_status(call), "up");
}

static struct value *manage_down(struct call *call)
{
    return map_get(manage_status(call), "down");
}

#define AMONG OPTIONAL("subset", PARAM_LIST, "None"), OPTIONAL("show_ip", PARAM_BOOL, "False")
#define PINGING                                                                                              \
    OPTIONAL("tgt", PARAM_ANY, "'*'"), OPTIONAL("tgt_type", PARAM_CSTRING, "'glob'"),                        \
        OPTIONAL("timeout", PARAM_NUMBER, "None"), OPTIONAL("gather_job_timeout", PARAM_NUMBER, "None")

static const struct function functions[] = {
    ALIAS("alived", "present"),
    {"down", manage_down, PARAMS(LACKING("removekeys", "False"), PINGING),
     "List the minions that do not answer a ping."},
    ALIAS("joined", "present"),
    ALIAS("not_alived", "not_present"),
    ALIAS("not_joined", "not_present"),
    {"not_present", manage_not_present, PARAMS(AMONG), "List the accepted minions that are not connected."},
    {"present", manage_present, PARAMS(AMONG), "List the connected minions, without sending them a job."},
    {"status", manage_status, PARAMS(LACKING("output", "True"), PINGING),
     "Ping the minions, and list them as up or down."},
    {"up", manage_up, PARAMS(PINGING), "List the minions that answer a ping."},
    {0},
};

const struct module runner_manage = {"manage", functions};
