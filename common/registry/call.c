#include "common/registry/call.h"

#include <stdlib.h>

#include "common/base/log.h"
#include "common/registry/module.h"
#include "common/registry/registry.h"
#include "common/value/print.h"

static const struct binding *find_binding(const struct call *call, const char *name)
{
    const struct param *params = call->function->params;

    for (size_t i = 0; params[i].name; i++) {
        if (strcmp(params[i].name, name) == 0)
            return &call->bound[i];
    }
    return NULL;
}

static const struct binding *binding_of(const struct call *call, const char *name)
{
    const struct binding *binding = find_binding(call, name);

    if (binding)
        return binding;
    log_critical("%s reads the parameter %s, which it does not declare", call->name, name);
    abort();
}

struct value *call_value(const struct call *call, const char *name)
{
    return binding_of(call, name)->value;
}

bool call_was_passed(const struct call *call, const char *name)
{
    return binding_of(call, name)->passed;
}

struct value *call_given(const struct call *call, const char *name)
{
    struct value *value = call_value(call, name);

    return value_is_none(value) ? NULL : value;
}

struct value *call_if_declared(const struct call *call, const char *name)
{
    return find_binding(call, name) ? call_given(call, name) : NULL;
}

const char *call_cstring(const struct call *call, const char *name)
{
    return value_cstring(call_value(call, name));
}

struct bytes call_bytes(const struct call *call, const char *name)
{
    return value_content(call_value(call, name));
}

struct value *call_names(const struct call *call, const char *name)
{
    struct value *given = call_given(call, name);
    struct value *names = value_list(call->arena);

    if (value_is(given, VALUE_LIST))
        return given;
    for (struct bytes rest = bytes_of(given ? value_str(call->arena, given) : ""); rest.len;) {
        struct bytes item;

        bytes_cut(rest, BYTES(","), &item, &rest);
        list_append(names, value_string(call->arena, bytes_trim(item)));
    }
    return names;
}

bool call_lists_none(const struct call *call, const char *name)
{
    return value_is(call_value(call, name), VALUE_LIST) && !call_value(call, name)->count;
}

bool call_leaves_none(const struct call *call, const char *name)
{
    const struct value *state = call->host->run.low;

    return call_lists_none(call, name) || (value_is(map_get(state, name), VALUE_NULL) &&
                                           value_equal(map_get(state, "name"), map_get(state, "__id__")));
}

bool call_bool(const struct call *call, const char *name)
{
    return value_truthy(call_value(call, name));
}

int64_t call_int(const struct call *call, const char *name)
{
    const struct value *value = call_value(call, name);

    return value->type == VALUE_INT ? value->integer : 0;
}

double call_number(const struct call *call, const char *name)
{
    return value_number(call_value(call, name), 0);
}

const char *call_runas(const struct call *call)
{
    const struct value *user = call_given(call, "runas");

    if (!value_truthy(user))
        user = map_get(call->host->run.low, "runas");
    return value_truthy(user) ? value_str(call->arena, user) : NULL;
}

struct value *call_other(struct call *call, const char *name, const struct value *args,
                         const struct value *kwargs)
{
    return registry_call(call->host->functions, call->host, call->arena, name, args, kwargs, call->err);
}

struct value *call_pick(const struct call *call, const char *const *names)
{
    struct value *fields = value_map(call->arena);

    for (; *names; names++)
        map_set(fields, *names, call_value(call, *names));
    return fields;
}
