/* The execution module alternatives: which program a generic name such as `editor` stands for. */
#include "system/alternatives.h"

static struct value *alternatives_change(struct call *call)
{
    return text_or_failure(call, alternative_change(call, call->function->name));
}

static struct value *alternatives_display(struct call *call)
{
    return output_or_failure(call, alternative_display(call, call_cstring(call, "name")));
}

static struct value *alternatives_ask(struct call *call)
{
    struct alternative alternative;

    if (!alternative_read(call, call_cstring(call, "name"), &alternative))
        return NULL;
    if (str_is(call->function->name, "check_exists"))
        return value_bool(map_get(alternative.priorities, call_cstring(call, "path")));
    if (str_is(call->function->name, "check_installed"))
        return value_bool(str_is(alternative.current, call_cstring(call, "path")));
    return alternative.current ? value_text(call->arena, alternative.current) : value_bool(false);
}

#define NAME REQUIRED("name", PARAM_CSTRING)

static const struct function functions[] = {
    {"auto", alternatives_change, PARAMS(NAME), "Let the highest priority decide."},
    {"check_exists", alternatives_ask, PARAMS(ALTERNATIVE_PATH),
     "Say whether a path is among the alternatives."},
    {"check_installed", alternatives_ask, PARAMS(ALTERNATIVE_PATH), "Say whether a path is the one in use."},
    {"display", alternatives_display, PARAMS(NAME), "Show the alternatives for a name."},
    {"install", alternatives_change, PARAMS(ALTERNATIVE_INSTALL), "Add an alternative."},
    {"remove", alternatives_change, PARAMS(ALTERNATIVE_PATH), "Remove an alternative."},
    {"set", alternatives_change, PARAMS(ALTERNATIVE_PATH), "Choose an alternative."},
    {"show_current", alternatives_ask, PARAMS(NAME), "Return the path that is in use, or False."},
    {0},
};

const struct module exec_alternatives = {"alternatives", functions};
