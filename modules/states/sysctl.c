/* The state module sysctl: the kernel's parameters. */
#include "system/sysctl.h"

#include "modules/states/common/report.h"

static struct value *sysctl_present(struct call *call)
{
    const char *name = call_cstring(call, "name");
    const char *wanted = call_cstring(call, "value");
    struct sysctl_diff diff;
    struct value *result;

    if (!sysctl_ensure(call, !call_is_test(call), &diff))
        return state_failed(call, "Failed to set %s to %s: %s", name, wanted, call->err->text);
    if (!diff.in_file && !diff.in_kernel)
        return state_good(call, "Sysctl value %s = %s is already set", name, wanted);
    if (!call_is_test(call))
        result = state_good(call, "Updated sysctl value %s = %s", name, wanted);
    else if (diff.in_kernel)
        result = state_pending(call, "Would set %s to %s", name, wanted);
    else
        result = state_pending(
            call, "Would save %s = %s for the next boot; the kernel already has that value", name, wanted);
    return state_change(result, name, map_get(call->host->run.low, "value"));
}

static const struct function functions[] = {
    {"present", sysctl_present,
     PARAMS(STATE_NAME, REQUIRED("value", PARAM_CSTRING), OPTIONAL("config", PARAM_CSTRING, "None")),
     "Give a kernel parameter a value, now and for later boots."},
    {0},
};

const struct module state_sysctl = {"sysctl", functions};
