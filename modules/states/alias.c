/* The state module alias: mail aliases. */
#include "modules/states/common/report.h"
#include "system/aliases.h"

static struct value *alias_present(struct call *call)
{
    const char *name = call_cstring(call, "name");
    const char *target = strlist_join(call_value(call, "target"), ", ");
    const struct value *arguments = STRLIST(call->arena, name, target);

    if (value_truthy(call_other(call, "aliases.has_target", arguments, NULL)))
        return state_good(call, "Alias %s already present", name);
    if (!aliases_check(call, name, call_value(call, "target")))
        return NULL;
    if (call_is_test(call))
        return state_change_text(state_pending(call, "Would set the alias %s -> %s", name, target), "alias",
                                 name);
    if (!call_other(call, "aliases.set_target", arguments, NULL))
        return state_failed(call, "Failed to set alias %s -> %s: %s", name, target, call->err->text);
    return state_change_text(state_good(call, "Set email alias %s -> %s", name, target), "alias", name);
}

static struct value *alias_absent(struct call *call)
{
    const char *name = call_cstring(call, "name");

    if (value_is_text(call_other(call, "aliases.get_target", STRLIST(call->arena, name), NULL), ""))
        return state_good(call, "Alias %s already absent", name);
    if (call_is_test(call))
        return state_change_text(state_pending(call, "Would remove the alias %s", name), "alias", name);
    if (!call_other(call, "aliases.rm_alias", STRLIST(call->arena, name), NULL))
        return state_failed(call, "Failed to remove alias %s: %s", name, call->err->text);
    return state_change_text(state_good(call, "Removed alias %s", name), "alias", name);
}

static const struct function functions[] = {
    {"present", alias_present, PARAMS(STATE_NAME, REQUIRED("target", PARAM_LIST)),
     "Send the mail for a name to these targets."},
    {"absent", alias_absent, PARAMS(STATE_NAME), "Remove a mail alias."},
    {0},
};

const struct module state_alias = {"alias", functions};
