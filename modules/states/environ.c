/* The state module environ: variables for the commands of this run, or of the whole minion. */
#include <stdlib.h>

#include "modules/states/common/report.h"

static struct value *environ_setenv(struct call *call)
{
    struct value *given = call_value(call, "value");
    struct value *wanted = given->type == VALUE_MAP ? given : value_map(call->arena);
    struct value *changes = value_map(call->arena);
    struct value *args = value_list(call->arena);

    if (given->type != VALUE_MAP)
        map_set(wanted, call_cstring(call, "name"), given);
    for (size_t i = 0; i < wanted->count; i++) {
        const struct value *value = wanted->entries[i].value;
        bool is_false = value->type == VALUE_BOOL && !value->boolean;
        const char *text = !is_false ? value_cstring(value) : call_bool(call, "false_unsets") ? NULL : "";

        if (!text && !is_false)
            return call_fail(call, "The value of %s must be text or False", map_key_text(wanted, i));
        if (text ? !str_is(getenv(map_key_text(wanted, i)), text) : getenv(map_key_text(wanted, i)) != NULL)
            map_put(changes, wanted->entries[i].key, text ? value_text(call->arena, text) : value_null());
    }
    if (!changes->count && !call_bool(call, "clear_all"))
        return state_good(call, "The environment already has these values");
    list_append(args, wanted);
    if (!call_is_test(call) && !call_other(call, "environ.setenv", args,
                                           CALL_PICK(call, "false_unsets", "clear_all", "update_minion")))
        return NULL;
    return state_changes(
        state_changed(call, "Environ values %s", state_tense(call, "will be changed", "were set")), changes);
}

static const struct function functions[] = {
    {"setenv", environ_setenv,
     PARAMS(STATE_NAME, SECRET("value", PARAM_ANY, NULL), OPTIONAL("false_unsets", PARAM_BOOL, "False"),
            OPTIONAL("clear_all", PARAM_BOOL, "False"), OPTIONAL("update_minion", PARAM_BOOL, "False"),
            OPTIONAL("permanent", PARAM_ANY, "None")),
     "Set a variable, or a map of them."},
    {0},
};

const struct module state_environ = {"environ", functions};
