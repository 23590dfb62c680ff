/* The runner module manage. Which minions are up: by their connections, or by their answers to a ping. */
#include <stdlib.h>

#include "common/base/version.h"
#include "common/registry/module.h"
#include "common/target/target.h"
#include "store/pki/keyring.h"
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

/* A minion whose own grains or pillar do not match the target is silent, but is not down. */
static struct value *down_minions(struct call *call, struct job_order order, struct value *silent)
{
    const struct config *config = call->host->config;
    struct target_source source = {order.tgt_type, order.tgt, NULL, config->nodegroups};
    const struct target *target = target_parse(call->arena, &source, call->err);

    if (!target)
        return NULL;
    if (!silent->count || !target_needs_data(target))
        return silent;
    order.tgt = silent;
    order.tgt_type = "list";

    const struct value *answers = job_run_and_wait(call->arena, config, &order, NULL, call->err);

    return answers ? sorted_ids(call->arena, silent, answers, false) : NULL;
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
    struct value *targeted = master_resolve_target(arena, config, &order, call->err);
    const struct value *answers =
        targeted ? job_ping(arena, config, &order, config->order_masters ? targeted : NULL, call->err) : NULL;
    const struct value *down =
        answers ? down_minions(call, order, sorted_ids(arena, targeted, answers, false)) : NULL;
    if (!down)
        return NULL;

    struct value *status = value_map(arena);

    map_set(status, "up", sorted_ids(arena, map_keys(arena, answers), answers, true));
    map_set(status, "down", down);
    return status;
}

static struct value *manage_up(struct call *call)
{
    return map_get(manage_status(call), "up");
}

static struct value *manage_down(struct call *call)
{
    struct value *down = map_get(manage_status(call), "down");

    if (!down || !call_bool(call, "removekeys"))
        return down;

    /* Minions below a syndic have no key here. */
    const struct value *accepted = keys_list(call->arena, call->host->config, KEY_ACCEPTED, call->err);
    struct value *own = value_map(call->arena);

    if (!accepted)
        return NULL;
    for (size_t i = 0; i < accepted->count; i++)
        map_put(own, accepted->items[i], value_null());
    return keyring_withdraw(call->host->config, sorted_ids(call->arena, down, own, true), call->err) ? down
                                                                                                     : NULL;
}

static const char *version_status(const char *version)
{
    char *rest;
    long major = strtol(version, &rest, 10);
    long ahead = major != SALT_MAJOR ? major - SALT_MAJOR
                                     : (*rest == '.' ? strtol(rest + 1, NULL, 10) : 0) - SALT_MINOR;

    if (ahead == 0)
        return "Up to date";
    return ahead < 0 ? "Minion requires update" : "Minion newer than master";
}

static struct value *manage_versions(struct call *call)
{
    const struct config *config = call->host->config;
    struct arena *arena = call->arena;
    struct job_order order = {value_text(arena, "*"), "glob", value_text(arena, "test.version"),
                              value_list(arena), .timeout = config->timeout};
    const struct value *ids = master_resolve_target(arena, config, &order, call->err);
    struct value *retcodes = value_map(arena);
    const struct value *answers = ids ? job_run_and_wait(arena, config, &order, retcodes, call->err) : NULL;
    struct value *groups = value_map(arena);

    for (size_t i = 0; answers && i < ids->count; i++) {
        const struct value *version = map_find(answers, ids->items[i]);
        bool answered = value_cstring(version) && !value_truthy(map_find(retcodes, ids->items[i]));
        const char *status = answered ? version_status(value_cstring(version)) : "Minion offline";

        if (!map_get(groups, status))
            map_set(groups, status, value_map(arena));
        map_put(map_get(groups, status), ids->items[i], answered ? version : value_bool(false));
    }
    map_set_text(groups, "Master", SALT_VERSION);
    return answers ? groups : NULL;
}

#define AMONG OPTIONAL("subset", PARAM_LIST, "None"), OPTIONAL("show_ip", PARAM_BOOL, "False")
/* clang-format off */
#define PING_PARAMS                                 \
    OPTIONAL("tgt", PARAM_ANY, "'*'"),              \
    OPTIONAL("tgt_type", PARAM_CSTRING, "'glob'"),  \
    OPTIONAL("timeout", PARAM_NUMBER, "None"),      \
    OPTIONAL("gather_job_timeout", PARAM_NUMBER, "None")
/* clang-format on */

static const struct function functions[] = {
    ALIAS("alived", "present"),
    ALIAS("allowed", "present"),
    {"down", manage_down, PARAMS(OPTIONAL("removekeys", PARAM_BOOL, "False"), PING_PARAMS),
     "List the minions that do not answer a ping; with removekeys, also delete their keys."},
    ALIAS("joined", "present"),
    ALIAS("list_not_state", "not_present"),
    ALIAS("list_state", "present"),
    ALIAS("not_alived", "not_present"),
    ALIAS("not_allowed", "not_present"),
    ALIAS("not_joined", "not_present"),
    {"not_present", manage_not_present, PARAMS(AMONG), "List the accepted minions that are not connected."},
    ALIAS("not_reaped", "not_present"),
    {"present", manage_present, PARAMS(AMONG), "List the connected minions, without sending them a job."},
    ALIAS("reaped", "present"),
    {"status", manage_status, PARAMS(OPTIONAL("output", PARAM_BOOL, "True"), PING_PARAMS),
     "Ping the minions, and list them as up or down."},
    {"up", manage_up, PARAMS(PING_PARAMS), "List the minions that answer a ping."},
    {"versions", manage_versions, NO_PARAMS,
     "Group the minions by how their release of Salt compares with the master's."},
    {0},
};

const struct module runner_manage = {"manage", functions};
