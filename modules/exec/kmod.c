/* The execution module kmod: kernel modules. */
#include "system/kmod.h"

static struct value *kmod_mod_list(struct call *call)
{
    return call_bool(call, "only_persist") ? kmod_list_persistent(call) : kmod_list_loaded(call);
}

static struct value *kmod_check_available(struct call *call)
{
    const struct value *names = kmod_list_available(call);

    return names ? value_bool(strlist_has(names, kmod_canonical(call->arena, call_cstring(call, "mod"))))
                 : NULL;
}

static struct value *kmod_loaded(struct call *call)
{
    return value_bool(kmod_is_loaded(call, call_cstring(call, "mod")));
}

/* Returns the modules that were loaded or unloaded, now or for the next boot. */
static struct value *kmod_switch(struct call *call)
{
    const char *name = call_cstring(call, "mod");
    bool loads = str_is(call->function->name, "load");
    const struct value *before = kmod_list_loaded(call);
    bool changed = false;

    if (!before || !kmod_set_loaded(call, name, loads) ||
        (call_bool(call, "persist") &&
         !kmod_set_persistent(call, name, loads, call_bool(call, "comment"), false, &changed)))
        return NULL;

    const struct value *after = kmod_list_loaded(call);

    if (!after)
        return NULL;

    struct value *names = strlist_without(loads ? after : before, loads ? before : after);

    if (changed)
        list_append_text(names, kmod_canonical(call->arena, name));
    return strlist_distinct(names);
}

#define MOD REQUIRED("mod", PARAM_CSTRING)

static const struct param switch_params[] = {
    MOD, OPTIONAL("persist", PARAM_BOOL, "False"), OPTIONAL("comment", PARAM_BOOL, "True"), {0}};

static const struct function functions[] = {
    {"available", kmod_list_available, NO_PARAMS, "List the modules that this kernel has."},
    {"check_available", kmod_check_available, PARAMS(MOD), "Say whether this kernel has a module."},
    {"is_loaded", kmod_loaded, PARAMS(MOD), "Say whether a module is loaded, or built in."},
    {"load", kmod_switch, switch_params, "Load a module; with persist, at each boot too."},
    {"mod_list", kmod_mod_list, PARAMS(OPTIONAL("only_persist", PARAM_BOOL, "False")),
     "List the modules that are loaded, or those that are at boot."},
    {"remove", kmod_switch, switch_params, "Unload a module; with persist, at each boot too."},
    {0},
};

const struct module exec_kmod = {"kmod", functions};
