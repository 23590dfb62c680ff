/* The execution module sysctl: the kernel's parameters. */
#include "system/sysctl.h"

static struct value *sysctl_get(struct call *call)
{
    return text_or_failure(call, sysctl_read(call, call_cstring(call, "name")));
}

static struct value *sysctl_assign(struct call *call)
{
    struct value *assigned = value_map(call->arena);

    map_set(assigned, call_cstring(call, "name"), call_value(call, "value"));
    return sysctl_write(call, call_cstring(call, "name"), call_cstring(call, "value")) ? assigned : NULL;
}

static struct value *sysctl_persist(struct call *call)
{
    struct sysctl_diff diff;

    if (!sysctl_ensure(call, true, &diff))
        return NULL;
    return value_text(call->arena, diff.in_file || diff.in_kernel ? "Updated" : "Already set");
}

static struct value *sysctl_show(struct call *call)
{
    if (!call_bool(call, "config_file"))
        return sysctl_list_running(call);
    return sysctl_list_file(call, str_of(call->arena, call_value(call, "config_file")));
}

static struct value *sysctl_default_config(struct call *call)
{
    return value_text(call->arena, sysctl_default_file());
}

#define NAME REQUIRED("name", PARAM_CSTRING)
#define VALUE REQUIRED("value", PARAM_CSTRING)

static const struct function functions[] = {
    {"get", sysctl_get, PARAMS(NAME), "Return one of the kernel's parameters."},
    {"show", sysctl_show, PARAMS(OPTIONAL("config_file", PARAM_ANY, "False")),
     "Return all of the kernel's parameters, or those that a file sets."},
    {"assign", sysctl_assign, PARAMS(NAME, VALUE), "Set a parameter until the next boot."},
    {"persist", sysctl_persist, PARAMS(NAME, VALUE, OPTIONAL("config", PARAM_CSTRING, "None")),
     "Set a parameter now, and in a file for later boots."},
    {"default_config", sysctl_default_config, NO_PARAMS, "Return the file that persist writes."},
    {0},
};

const struct module exec_sysctl = {"sysctl", functions};
