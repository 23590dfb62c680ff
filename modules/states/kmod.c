/* The state module kmod: kernel modules. */
#include "system/kmod.h"

#include "modules/states/common/report.h"

static struct value *ensure(struct call *call)
{
    bool loads = str_is(call->function->name, "present");
    const struct value *names = strlist_from(
        call->arena,
        call_value(call, call_bool(call, "mods") || call_leaves_none(call, "mods") ? "mods" : "name"));
    struct value *changes = value_map(call->arena);

    for (size_t i = 0; i < names->count; i++) {
        const char *name = strlist_at(names, i);
        bool switches = kmod_is_loaded(call, name) != loads;
        bool listed = false;

        if ((switches && !call_is_test(call) && !kmod_set_loaded(call, name, loads)) ||
            (call_bool(call, "persist") && !kmod_set_persistent(call, name, loads, call_bool(call, "comment"),
                                                                call_is_test(call), &listed)))
            return state_changes(state_failed(call, "Failed to %s kernel module %s: %s",
                                              loads ? "load" : "remove", name, call->err->text),
                                 changes);
        if (switches || listed)
            map_set_text(changes, name, loads ? "loaded" : "removed");
    }
    if (!changes->count)
        return state_good(call, "Kernel module %s is already %s", strlist_join(names, ", "),
                          loads ? "present" : "removed");
    return state_changes(state_changed(call, "Kernel module %s %s %s",
                                       strlist_join(map_keys(call->arena, changes), ", "),
                                       state_tense(call, "would be", "was"), loads ? "loaded" : "removed"),
                         changes);
}

static const struct param params[] = {STATE_NAME,
                                      OPTIONAL("persist", PARAM_BOOL, "False"),
                                      OPTIONAL("comment", PARAM_BOOL, "True"),
                                      OPTIONAL("mods", PARAM_ANY, "None"),
                                      {0}};

static const struct function functions[] = {
    {"present", ensure, params, "Have a module loaded; with persist, at each boot too."},
    {"absent", ensure, params, "Have a module unloaded; with persist, at each boot too."},
    {0},
};

const struct module state_kmod = {"kmod", functions};
