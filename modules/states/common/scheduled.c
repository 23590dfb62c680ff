#include "modules/states/common/scheduled.h"

struct value *scheduled_entries(struct call *call, const char *module, struct value *keywords)
{
    map_set(keywords, "return_yaml", value_bool(false));
    return call_other(call, arena_printf(call->arena, "%s.list", module), NULL, keywords);
}

struct value *scheduled_change(struct call *call, const char *function, const struct value *keywords,
                               const char *change)
{
    const char *name = call_cstring(call, "name");

    if (call_is_test(call))
        return state_change_text(state_pending(call, "%s would be %s", name, change), name, change);

    const struct value *reply = call_other(call, function, STRLIST(call->arena, name), keywords);

    if (!value_truthy(map_get(reply, "result")))
        return reply ? call_fail(call, "%s", map_cstring(reply, "comment")) : NULL;
    return state_change_text(state_good(call, "%s", map_cstring(reply, "comment")), name, change);
}
