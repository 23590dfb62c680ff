/* The execution module pip: Python's packages. */
#include "system/pip.h"

static struct value *pip_change(struct call *call)
{
    const struct value *packages = strlist_from(call->arena, call_names(call, "pkgs"));
    const char *output = str_is(call->function->name, "install") ? pip_install(call, packages, false)
                                                                 : pip_uninstall(call, packages);
    struct value *result = value_map(call->arena);

    if (!output)
        return NULL;
    map_set_int(result, "retcode", 0);
    map_set_text(result, "stdout", output);
    return result;
}

static struct value *pip_list(struct call *call)
{
    const struct value *all = pip_list_versions(call);
    struct value *kept = value_map(call->arena);

    for (size_t i = 0; all && i < all->count; i++) {
        if (str_starts(pip_canonical(call->arena, map_key_text(all, i)),
                       pip_canonical(call->arena, call_cstring(call, "prefix"))))
            map_put(kept, all->entries[i].key, all->entries[i].value);
    }
    return all ? kept : NULL;
}

static struct value *pip_freeze(struct call *call)
{
    const char *output = pip_run(call, STRLIST(call->arena, "freeze", "--all"));

    return output ? strlist_split_at(call->arena, output, "\n") : NULL;
}

static struct value *pip_version(struct call *call)
{
    const char *output = pip_run(call, STRLIST(call->arena, "--version"));

    return output ? value_text(call->arena, strlist_at(strlist_split(call->arena, output), 1)) : NULL;
}

static const struct function functions[] = {
    {"freeze", pip_freeze, PARAMS(PIP_ENV_PARAMS), "List the installed packages as requirements."},
    {"install", pip_change, PARAMS(PIP_INSTALL_PARAMS, OPTIONAL("saltenv", PARAM_CSTRING, "None")),
     "Install packages."},
    {"list", pip_list, PARAMS(OPTIONAL("prefix", PARAM_CSTRING, "''"), PIP_ENV_PARAMS),
     "Return the installed packages' versions."},
    {"uninstall", pip_change,
     PARAMS(OPTIONAL("pkgs", PARAM_ANY, "None"), OPTIONAL("requirements", PARAM_ANY, "None"), PIP_ENV_PARAMS,
            PIP_REMOVAL_PARAMS, OPTIONAL("saltenv", PARAM_CSTRING, "None")),
     "Remove packages."},
    {"version", pip_version, PARAMS(PIP_ENV_PARAMS), "Return pip's version."},
    {0},
};

const struct module exec_pip = {"pip", functions};
