/* The execution module aliases: mail aliases. */
#include "system/aliases.h"

static struct value *aliases_get_target(struct call *call)
{
    const struct value *targets = aliases_read(call);
    struct value *target = map_get(targets, call_cstring(call, "alias"));

    return targets && !target ? value_text(call->arena, "") : target;
}

static const char *wanted_target(const struct call *call)
{
    return strlist_join(call_value(call, "target"), ", ");
}

static struct value *aliases_has_target(struct call *call)
{
    const struct value *target = aliases_get_target(call);

    return target ? value_bool(value_truthy(target) && value_is_text(target, wanted_target(call))) : NULL;
}

static struct value *aliases_set_target(struct call *call)
{
    const char *name = call_cstring(call, "alias");

    if (!*wanted_target(call))
        return call_refuse(call, "target is empty");
    return true_or_failure(aliases_check(call, name, call_value(call, "target")) &&
                           aliases_replace(call, name, wanted_target(call)));
}

static struct value *aliases_rm_alias(struct call *call)
{
    return true_or_failure(aliases_replace(call, call_cstring(call, "alias"), NULL));
}

#define NAME REQUIRED("alias", PARAM_CSTRING)
#define TARGET REQUIRED("target", PARAM_LIST)

static const struct function functions[] = {
    {"list_aliases", aliases_read, NO_PARAMS, "Return each mail alias's target.", "yaml"},
    {"get_target", aliases_get_target, PARAMS(NAME), "Return an alias's target, or ''.", "txt"},
    {"has_target", aliases_has_target, PARAMS(NAME, TARGET), "Return whether an alias has that target.",
     "txt"},
    {"set_target", aliases_set_target, PARAMS(NAME, TARGET), "Set an alias, and run newaliases.", "txt"},
    {"rm_alias", aliases_rm_alias, PARAMS(NAME), "Remove an alias, and run newaliases.", "txt"},
    {0},
};

const struct module exec_aliases = {"aliases", functions};
