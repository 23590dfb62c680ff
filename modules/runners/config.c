/* The runner module config: the master's configuration. */
#include "common/registry/module.h"
#include "common/value/path.h"
#include "modules/common/sdb.h"

static struct value *config_get(struct call *call)
{
    const struct value *found =
        value_at_path(call->host->config->values, call_bytes(call, "key"), call_bytes(call, "delimiter"));

    return found ? sdb_resolve(call, found) : call_value(call, "default");
}

static const struct function functions[] = {
    {"get", config_get,
     PARAMS(REQUIRED("key", PARAM_STRING), OPTIONAL("default", PARAM_ANY, "''"),
            OPTIONAL("delimiter", PARAM_STRING, "':'")),
     "Return one of the master's options, by a path such as nodegroups:web."},
    {0},
};

const struct module runner_config = {"config", functions};
