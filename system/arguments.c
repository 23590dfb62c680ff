#include "system/arguments.h"

#include "common/value/strlist.h"

const char *argument_text(const struct call *call, const char *name)
{
    const char *text = str_of(call->arena, call_value(call, name));

    return text && *text ? text : NULL;
}

bool argument_is_blank(const struct call *call, const char *name)
{
    return value_is(map_get(call->host->run.low, name), VALUE_NULL);
}

struct value *argument_strlist(const struct call *call, const char *name)
{
    return strlist_from(call->arena, call_names(call, name));
}

bool declared_bool(const struct call *call, const char *name)
{
    return value_truthy(call_if_declared(call, name));
}

const char *declared_text(const struct call *call, const char *name)
{
    return call_if_declared(call, name) ? argument_text(call, name) : NULL;
}

struct value *declared_names(const struct call *call, const char *name)
{
    return call_if_declared(call, name) ? call_names(call, name) : NULL;
}
