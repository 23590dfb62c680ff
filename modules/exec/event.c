/* The execution module event: firing events, on this machine's bus or on the masters'. */
#include "transport/ipc/event.h"

#include <unistd.h>

#include "modules/common/master.h"

static struct value *fire_locally(struct call *call, const struct value *data)
{
    return event_fire(call->host->config, call_cstring(call, "tag"), data, call->err) ? value_bool(true)
                                                                                      : NULL;
}

static struct value *fire_on_masters(struct call *call, const struct value *data)
{
    struct value *load = CALL_PICK(call, "tag");

    map_set(load, "data", data);
    map_update(load, call_value(call, "preload"));
    return master_ask(call, "_minion_event", load) ? value_bool(true) : NULL;
}

static struct value *event_fire_here(struct call *call)
{
    return fire_locally(call, call_value(call, "data"));
}

static struct value *event_fire_master(struct call *call)
{
    return fire_on_masters(call, call_value(call, "data"));
}

static struct value *environment(struct arena *arena)
{
    struct value *variables = value_map(arena);
    struct bytes name;
    struct bytes setting;

    for (char **variable = environ; *variable; variable++) {
        bytes_cut(bytes_of(*variable), BYTES("="), &name, &setting);
        map_put(variables, value_string(arena, name), value_string(arena, setting));
    }
    return variables;
}

/* True asks for all of `source`, and a list for those keys. */
static void add_wanted(struct value *data, const char *name, const struct value *wanted,
                       const struct value *source)
{
    if (value_is(wanted, VALUE_LIST) && wanted->count)
        map_set(data, name, map_subset(data->arena, source, wanted));
    else if (value_truthy(wanted))
        map_set(data, name, source);
}

static struct value *event_send_data(struct call *call)
{
    const struct host *host = call->host;
    struct value *data = value_map(call->arena);

    add_wanted(data, "environ", call_value(call, "with_env"), environment(call->arena));
    add_wanted(data, "grains", call_value(call, "with_grains"), host->grains);
    add_wanted(data, "pillar", call_value(call, "with_pillar"), host->pillar);
    if (call_bool(call, "with_env_opts"))
        map_update(data, MAP_PICK(call->arena, host->config->values, "saltenv", "pillarenv"));
    map_update(data, call_value(call, "kwargs"));
    map_update(data, call_value(call, "data"));
    return host->uplink ? fire_on_masters(call, data) : fire_locally(call, data);
}

#define TAG REQUIRED("tag", PARAM_CSTRING)

static const struct function functions[] = {
    {"fire", event_fire_here, PARAMS(REQUIRED("data", PARAM_MAP), TAG),
     "Fire an event on the minion's own bus."},
    {"fire_master", event_fire_master,
     PARAMS(REQUIRED("data", PARAM_ANY), TAG, OPTIONAL("preload", PARAM_MAP, "{}")),
     "Fire an event on the bus of each connected master."},
    {"send", event_send_data,
     PARAMS(TAG, OPTIONAL("data", PARAM_MAP, "{}"), OPTIONAL("preload", PARAM_MAP, "{}"),
            OPTIONAL("with_env", PARAM_ANY, "False"), OPTIONAL("with_grains", PARAM_ANY, "False"),
            OPTIONAL("with_pillar", PARAM_ANY, "False"), OPTIONAL("with_env_opts", PARAM_BOOL, "False"),
            KWARGS("kwargs")),
     "Send an event to the masters, or without one fire it here. Further keywords join the data."},
    {0},
};

const struct module exec_event = {"event", functions};
