/* The execution module environ: the environment of the job, and of the minion. */
#include <stdlib.h>

#include "common/process/environment.h"
#include "common/registry/module.h"
#include "common/value/print.h"
#include "transport/ipc/ask.h"

static struct value *variable(struct call *call, const char *name, struct value *fallback)
{
    const char *found = getenv(name);

    return found ? value_text(call->arena, found) : fallback;
}

static struct value *environ_get(struct call *call)
{
    return variable(call, call_cstring(call, "key"), call_value(call, "default"));
}

static struct value *environ_has_value(struct call *call)
{
    const struct value *found = variable(call, call_cstring(call, "key"), NULL);

    return value_bool(found && (!call_given(call, "value") || value_equal(found, call_value(call, "value"))));
}

static struct value *environ_item(struct call *call)
{
    const struct value *keys = call_value(call, "keys");
    struct value *items = value_map(call->arena);

    for (size_t i = 0; i < keys->count; i++)
        map_put(items, keys->items[i],
                variable(call, value_str(call->arena, keys->items[i]), call_value(call, "default")));
    return items;
}

static struct value *environ_items(struct call *call)
{
    return environment_items(call->arena);
}

/* Text, or None to unset the variable; NULL for what is neither text nor False. */
static struct value *setting_of(struct call *call, struct value *given)
{
    if (value_is(given, VALUE_BOOL) && !given->boolean)
        return call_bool(call, "false_unsets") ? value_null() : value_text(call->arena, "");
    if (value_is_string(given))
        return given;
    call->retcode = 1;
    return NULL;
}

static struct value *environ_setval(struct call *call)
{
    struct value *setting = setting_of(call, call_value(call, "val"));
    struct value *changes = value_map(call->arena);

    if (!setting)
        return value_bool(false);
    map_put(changes, call_value(call, "key"), setting);
    return environment_change(changes, call->err) ? setting : NULL;
}

static bool update_minion(struct call *call, const struct value *changes)
{
    const struct config *config = call->host->config;

    return config->role != ROLE_MINION ||
           ipc_ask(call->arena, config, ENDPOINT_JOBS, "setenv", changes, config->request_channel_timeout,
                   call->err) ||
           ipc_nobody_listens(call->err);
}

static struct value *environ_setenv(struct call *call)
{
    const struct value *wanted = call_value(call, "environ");
    struct value *changes =
        call_bool(call, "clear_all") ? environment_items(call->arena) : value_map(call->arena);

    for (size_t i = 0; i < changes->count; i++)
        changes->entries[i].value = value_bool(false);
    map_update(changes, wanted);
    for (size_t i = 0; i < changes->count; i++) {
        changes->entries[i].value = setting_of(call, changes->entries[i].value);
        if (!changes->entries[i].value)
            return value_bool(false);
    }
    if (!environment_change(changes, call->err) ||
        (call_bool(call, "update_minion") && !update_minion(call, changes)))
        return NULL;
    return changes;
}

#define KEY REQUIRED("key", PARAM_CSTRING)
#define DEFAULT OPTIONAL("default", PARAM_ANY, "''")
#define FALSE_UNSETS OPTIONAL("false_unsets", PARAM_BOOL, "False")
/* Only for Windows. */
#define PERMANENT OPTIONAL("permanent", PARAM_ANY, "False")

static const struct function functions[] = {
    {"get", environ_get, PARAMS(KEY, DEFAULT), "Return one variable of the minion's environment."},
    {"has_value", environ_has_value, PARAMS(KEY, OPTIONAL("value", PARAM_STRING, "None")),
     "Return whether a variable is set, or is set to that value."},
    {"item", environ_item, PARAMS(REQUIRED("keys", PARAM_LIST), DEFAULT), "Return some variables."},
    {"items", environ_items, NO_PARAMS, "Return all variables."},
    {"setenv", environ_setenv,
     PARAMS(REQUIRED("environ", PARAM_MAP), FALSE_UNSETS, OPTIONAL("clear_all", PARAM_BOOL, "False"),
            OPTIONAL("update_minion", PARAM_BOOL, "False"), PERMANENT),
     "Set variables for this job and, with update_minion, for later jobs."},
    {"setval", environ_setval, PARAMS(KEY, REQUIRED("val", PARAM_ANY), FALSE_UNSETS, PERMANENT),
     "Set a variable for this job. False empties it or, with false_unsets, unsets it."},
    {0},
};

const struct module exec_environ = {"environ", functions};
