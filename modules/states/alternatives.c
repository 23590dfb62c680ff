/* The state module alternatives: which program a generic name such as `editor` stands for. */
#include "system/alternatives.h"

#include "modules/states/common/report.h"

static bool is_satisfied(const struct call *call, const char *verb, const struct alternative *now)
{
    if (str_is(verb, "auto"))
        return now->is_automatic;

    const char *path = call_cstring(call, "path");

    if (str_is(verb, "install"))
        return str_is(map_cstring(now->priorities, path), call_cstring(call, "priority"));
    return str_is(verb, "set") ? str_is(now->current, path) : !map_get(now->priorities, path);
}

static struct value *ensure(struct call *call)
{
    const char *verb = call->function->name;
    const char *name = call_cstring(call, "name");
    struct alternative now;

    if (!alternative_read(call, name, &now))
        return NULL;
    if (is_satisfied(call, verb, &now))
        return state_good(call, "Alternatives for %s are already as they should be", name);
    if (!call_is_test(call) && !alternative_change(call, verb))
        return NULL;

    struct value *changes = MAP_PICK(call->arena, call->host->run.low, "link", "path", "priority");

    map_set_text(changes, "name", name);
    return state_changes(
        state_changed(call, "Alternatives for %s %s changed", name, state_tense(call, "would be", "were")),
        changes);
}

static const struct function functions[] = {
    {"auto", ensure, PARAMS(STATE_NAME), "Let the highest priority decide."},
    {"install", ensure, PARAMS(ALTERNATIVE_INSTALL), "Have a path among the alternatives."},
    {"remove", ensure, PARAMS(ALTERNATIVE_PATH), "Remove an alternative."},
    {"set", ensure, PARAMS(ALTERNATIVE_PATH), "Have a path be the one in use."},
    {0},
};

const struct module state_alternatives = {"alternatives", functions};
