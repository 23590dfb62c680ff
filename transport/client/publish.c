#include "transport/client/publish.h"

#include <errno.h>
#include <math.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/target/restrict.h"
#include "common/target/words.h"
#include "transport/client/gate.h"
#include "transport/ipc/ask.h"

/* Once its master has answered it, a command is in mid-run, and giving up would leave its work half done. */
static bool is_in_mid_run;

struct local_call {
    enum endpoint endpoint;
    const char *op;
    const struct value *body;
    bool is_unrepeatable;
};

static struct value *ask_once(struct arena *arena, const struct config *config, struct local_call question,
                              struct error *err)
{
    double timeout = is_in_mid_run ? INFINITY : config->publish_timeout;

    if (gate_is_entered())
        return gate_ask(arena, config, question.op, question.body, timeout, err);

    struct value *result =
        ipc_ask(arena, config, question.endpoint, question.op, question.body, timeout, err);

    if (!result && ipc_nobody_listens(err))
        error_prefix(err, "the master is not running");
    else if (!result && err->code == EACCES)
        error_prefix(err, "only root and the master's own user can command the master");
    else if (!result && !ipc_was_refused(err))
        error_prefix(err, "the master is not responding");
    return result;
}

static struct value *ask(struct arena *arena, const struct config *config, struct local_call question,
                         struct error *err)
{
    struct ipc_outage outage = {0};
    struct value *result;

    do
        result = ask_once(arena, config, question, err);
    while (!result && is_in_mid_run && !(question.is_unrepeatable && ipc_was_cut_off(err)) &&
           ipc_wait_for_restart(&outage, config->publish_timeout, err));
    if (!result && ipc_is_interrupted()) {
        error_format(err, "interrupted");
        err->code = EINTR;
    }
    if (result || ipc_nobody_listens(err))
        is_in_mid_run = result != NULL;
    return result;
}

struct value *master_request(struct arena *arena, const struct config *config, const struct value *load,
                             struct error *err)
{
    return ask(arena, config, (struct local_call){ENDPOINT_ROUTER, "request", load}, err);
}

static const char *acting_for;

void operator_act_for(const char *name)
{
    acting_for = name;
}

const char *operator_name(struct arena *arena)
{
    const char *sudoer = getenv("SUDO_USER");

    if (acting_for)
        return acting_for;
    if (sudoer)
        return arena_printf(arena, "sudo_%s", sudoer);

    const struct passwd *self = geteuid() ? getpwuid(geteuid()) : NULL;

    return self ? self->pw_name : "root";
}

static struct value *targeted_load(struct arena *arena, const char *cmd, const struct job_order *order)
{
    struct value *load = value_map(arena);

    map_set_text(load, "cmd", cmd);
    map_set(load, "tgt", order->tgt);
    map_set_text(load, "tgt_type", order->tgt_type);
    if (order->extras)
        map_set(load, "kwargs", order->extras);
    if (order->fun) {
        map_set(load, "fun", order->fun);
        map_set(load, "arg", order->arg);
    }
    map_set_text(load, "user", order->user ? order->user : operator_name(arena));
    return load;
}

struct value *master_resolve_target(struct arena *arena, const struct config *config,
                                    const struct job_order *order, struct error *err)
{
    return master_request(arena, config, targeted_load(arena, "resolve_target", order), err);
}

struct value *master_resolve_expected(struct arena *arena, const struct config *config,
                                      const struct job_order *order, struct error *err)
{
    struct value *load = targeted_load(arena, "resolve_target", order);

    map_set(load, "with_missing", value_bool(true));

    struct value *expected = master_request(arena, config, load, err);

    /* The minions below a syndic are known only once a job has gone down. */
    return expected && config->order_masters && !job_ping(arena, config, order, expected, err) ? NULL
                                                                                               : expected;
}

void job_order_narrow(struct arena *arena, const struct config *config, struct job_order *order,
                      const struct value *ids)
{
    struct target_source source = {order->tgt_type, order->tgt, map_cstring(order->extras, "delimiter"),
                                   config->nodegroups};
    struct error err;
    const struct target *target = target_parse(arena, &source, &err);

    if (target && strcmp(source.type, "nodegroup") == 0)
        source = (struct target_source){"compound", target_words(arena, &source, &err), source.delimiter};

    const struct value *words =
        target && target_needs_data(target) ? target_restrict(arena, &source, ids, false) : NULL;

    order->tgt = words ? words : ids;
    order->tgt_type = words ? "compound" : "list";
    order->only = ids;
}

struct value *master_ask_for(struct arena *arena, const struct config *config, const char *cmd,
                             struct error *err)
{
    struct value *load = value_map(arena);

    map_set_text(load, "cmd", cmd);
    return master_request(arena, config, load, err);
}

struct value *master_publish(struct arena *arena, const struct config *config, const struct job_order *order,
                             struct error *err)
{
    struct value *load = targeted_load(arena, "publish", order);

    if (order->jid) {
        map_set_text(load, "jid", order->jid);
    } else if (is_in_mid_run && !gate_is_entered()) {
        /* A minion runs a job once, however often it is published under one id. */
        const struct value *jid = master_ask_for(arena, config, "new_jid", err);

        if (jid)
            map_set(load, "jid", jid);
        else if (!ipc_was_refused(err))
            return NULL;
    }
    map_set_text(load, "ret", order->returner ? order->returner : "");
    map_set(load, "timeout", value_float(arena, order->timeout));
    return ask(arena, config,
               (struct local_call){ENDPOINT_ROUTER, "request", load,
                                   !map_get(load, "jid") && !value_is_text(order->fun, JOB_FIND)},
               err);
}

struct value *master_connected(struct arena *arena, const struct config *config, struct error *err)
{
    const struct value *rows = ask(
        arena, config, (struct local_call){endpoint_or_proxy(config, ENDPOINT_PUBLISHER), "minions"}, err);
    if (!rows)
        return NULL;

    struct value *by_id = value_map(arena);

    for (size_t i = 0; i < rows->count; i++)
        map_put(by_id, map_get(rows->items[i], "id"), rows->items[i]);
    return by_id;
}
