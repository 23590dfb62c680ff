#include "modules/python/function.h"

#include "common/registry/bind.h"
#include "common/value/print.h"
#include "modules/python/interpreter.h"
#include "modules/python/module_dirs.h"

/* A row's `data`. The module may be the provider of the module in the call's name. */
struct python_origin {
    const struct module_kind *kind;
    const char *module;
};

/* Salt passes the job's fields (__pub_*) to a function that takes any keyword. */
static void add_publication(const struct call *call, struct value *kwargs)
{
    const struct value *job = call->host->job;

    for (size_t i = 0; call->direct && job && i < job->count; i++)
        map_put(kwargs, value_printf(call->arena, "__pub_%s", value_str(call->arena, job->entries[i].key)),
                job->entries[i].value);
}

/* Only the passed arguments are sent, since the defaults are Python's own objects. */
static void unbind(const struct call *call, struct value *args, struct value *kwargs)
{
    bool by_position = true;

    for (size_t i = 0; call->function->params[i].name; i++) {
        const struct param *param = &call->function->params[i];
        const struct binding *binding = &call->bound[i];

        if (param->kind == PARAM_KWARGS) {
            map_update(kwargs, binding->value);
            add_publication(call, kwargs);
        } else if (param->kind == PARAM_VARARGS) {
            list_extend(args, binding->value);
        } else if (binding->passed && by_position) {
            list_append(args, binding->value);
        } else if (binding->passed) {
            map_set(kwargs, param->name, binding->value);
        }
        by_position = by_position && binding->passed && param_is_named(param);
    }
}

static struct value *run(struct call *call)
{
    const struct python_origin *origin = call->function->data;
    const struct module_kind *kind = origin->kind;
    struct value *body = value_map(call->arena);

    map_set_text(body, "kind", kind->name);
    map_set(body, "name", value_printf(call->arena, "%s.%s", origin->module, call->function->name));
    map_set(body, "args", value_list(call->arena));
    map_set(body, "kwargs", value_map(call->arena));
    unbind(call, map_get(body, "args"), map_get(body, "kwargs"));

    const struct value *end = python_ask(call->host, call->arena, "call", body, kind->timeout, call->err);

    if (!end)
        return NULL;
    call->misused = value_truthy(map_get(end, "misused"));
    call->retcode = (int)value_whole(map_get(end, "retcode"), 0);
    if (map_get(end, "failure"))
        return call_fail(call, "%s", value_content(map_get(end, "failure")).data);
    return map_get(end, "value");
}

static const struct param *params_of(struct arena *arena, const struct value *described)
{
    struct param *params = arena_array(arena, described->count + 2, sizeof *params);
    struct param *next = params;
    bool takes_positions = true;

    for (size_t i = 0; i < described->count; i++) {
        const struct value *kind = map_get(described->items[i], "kind");
        const char *name = map_cstring(described->items[i], "name");

        if (takes_positions && value_is_text(kind, "KEYWORD_ONLY")) {
            *next++ = (struct param)KEYWORDS_ONLY;
            takes_positions = false;
        }
        if (value_is_text(kind, "VAR_POSITIONAL")) {
            *next++ = (struct param)VARARGS(name);
            takes_positions = false;
        } else if (value_is_text(kind, "VAR_KEYWORD")) {
            *next++ = (struct param)KWARGS(name);
        } else {
            *next++ = (struct param)OPTIONAL(name, PARAM_ANY, map_cstring(described->items[i], "default"));
        }
    }
    return params;
}

const struct function *function_rows(struct arena *arena, enum custom_kind kind, const char *module,
                                     const struct value *described)
{
    struct function *rows = arena_array(arena, described->count + 1, sizeof *rows);
    struct python_origin *origin = arena_alloc(arena, sizeof *origin);

    *origin = (struct python_origin){&module_kinds[kind], module};
    for (size_t i = 0; i < described->count; i++) {
        const struct value *function = described->entries[i].value;

        rows[i] = (struct function){value_str(arena, described->entries[i].key),
                                    run,
                                    params_of(arena, map_get(function, "params")),
                                    value_content(map_get(function, "help")).data,
                                    map_cstring(function, "outputter"),
                                    .data = origin};
    }
    return rows;
}
