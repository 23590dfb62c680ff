/* The execution module sdb: values in a simple database (sdb://), outside the configuration. */
#include <stdlib.h>

#include "common/registry/module.h"
#include "modules/common/sdb.h"

static struct value *sdb_get(struct call *call)
{
    const struct value *uri = call_value(call, "uri");
    struct sdb_address address;

    if (call_bool(call, "strict") && !sdb_address_in_host(call->host, uri, &address))
        return call_refuse(call, "uri must be sdb://PROFILE/KEY, with a profile that has a driver");
    return sdb_resolve(call, uri);
}

static struct value *sdb_set(struct call *call)
{
    struct sdb_address address;

    if (!sdb_address_in_host(call->host, call_value(call, "uri"), &address))
        return call_refuse(call, "uri must be sdb://PROFILE/KEY, with a profile that has a driver");
    if (strcmp(address.driver, "env") != 0)
        return call_fail(call, "the sdb driver %s cannot store values", address.driver);
    if (setenv(address.key, call_cstring(call, "value"), false) == -1)
        return call_fail(call, "'%s' cannot be the name of a variable", address.key);
    return sdb_read(call->arena, &address, call->err);
}

static const struct function functions[] = {
    {"get", sdb_get, PARAMS(REQUIRED("uri", PARAM_ANY), OPTIONAL("strict", PARAM_BOOL, "False")),
     "Return the value at sdb://PROFILE/KEY. What does not start so comes back as it is, or with strict is "
     "refused."},
    {"set", sdb_set, PARAMS(REQUIRED("uri", PARAM_ANY), SECRET("value", PARAM_CSTRING, NULL)),
     "With the driver env, give a variable that has no value one, for the rest of the job."},
    {0},
};

const struct module exec_sdb = {"sdb", functions};
