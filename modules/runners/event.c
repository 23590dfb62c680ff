/* The runner module event: sending an event to the master's bus. */
#include "transport/ipc/event.h"

#include "common/registry/module.h"

static struct value *event_send_here(struct call *call)
{
    bool ok = event_fire(call->host->config, call_cstring(call, "tag"), call_value(call, "data"), call->err);

    return ok ? value_bool(true) : NULL;
}

static const struct function functions[] = {
    {"send", event_send_here, PARAMS(REQUIRED("tag", PARAM_CSTRING), OPTIONAL("data", PARAM_MAP, "{}")),
     "Send an event to the master's bus."},
    {0},
};

const struct module runner_event = {"event", functions};
