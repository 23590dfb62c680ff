#include "render/jinja/macro.h"

#include "render/jinja/evaluate.h"
#include "render/jinja/execute.h"
#include "render/jinja/inputs.h"
#include "render/jinja/undefined.h"

struct macro {
    struct value value;
    const struct node *node;
    struct scope *scope;
    bool autoescape;
};

static const char *name_of(const struct macro *macro)
{
    return macro->node->macro.name->text.data;
}

static bool mentions(const struct macro *macro, unsigned name)
{
    return macro->node->macro.mentions & name;
}

static bool bind_positional(struct render *render, const struct macro *macro, const struct value *given,
                            struct value *names)
{
    const struct node *parameter = macro->node->macro.parameters;
    size_t taken = 0;

    for (; parameter && taken < given->count; parameter = parameter->next)
        map_put(names, parameter->named.name, given->items[taken++]);
    if (!mentions(macro, MENTIONS_VARARGS))
        return taken == given->count ||
               error_set(render->err, "macro '%s' takes at most %zu arguments, not %u", name_of(macro), taken,
                         given->count);

    struct value *rest = object_tuple(render);

    while (taken < given->count)
        list_append(rest, given->items[taken++]);
    if (!map_get(names, "varargs"))
        map_set(names, "varargs", rest);
    return true;
}

static bool takes_keyword(const struct macro *macro, const struct value *name)
{
    for (const struct node *parameter = macro->node->macro.parameters; parameter;
         parameter = parameter->next) {
        if (value_equal(parameter->named.name, name))
            return true;
    }
    return mentions(macro, MENTIONS_CALLER) && value_is_text(name, "caller");
}

static bool bind_keywords(struct render *render, const struct macro *macro, const struct value *given,
                          struct value *names)
{
    static const struct value kwargs = {.type = VALUE_TEXT, .text = {"kwargs", sizeof "kwargs" - 1}};
    bool gathers = mentions(macro, MENTIONS_KWARGS) && !takes_keyword(macro, &kwargs);
    struct value *rest = gathers ? value_map(render->arena) : NULL;

    for (size_t i = 0; given && i < given->count; i++) {
        const struct entry *keyword = &given->entries[i];
        bool named = takes_keyword(macro, keyword->key) && !map_find(names, keyword->key);

        if (!named && !rest)
            return error_set(render->err, "macro '%s' takes no keyword argument '%.*s'", name_of(macro),
                             BYTES_ARGS(keyword->key->text));
        map_put(named ? names : rest, keyword->key, keyword->value);
    }
    if (rest)
        map_put(names, &kwargs, rest);
    return true;
}

/* A default is evaluated at each call, and sees the parameters before it. */
static bool bind_defaults(struct render *render, const struct macro *macro, struct scope *scope)
{
    for (const struct node *parameter = macro->node->macro.parameters; parameter;
         parameter = parameter->next) {
        struct value *name = parameter->named.name;

        if (map_find(scope->names, name))
            continue;

        struct value *value = parameter->named.operand ? evaluate(render, scope, parameter->named.operand)
                                                       : undefined_name(render, name);

        if (!value)
            return false;
        map_put(scope->names, name, value);
    }
    if (mentions(macro, MENTIONS_CALLER) && !map_get(scope->names, "caller"))
        map_set(scope->names, "caller",
                undefined_because(render, "there is no caller: the macro needs a call block"));
    return true;
}

static struct value *macro_call(struct render *render, struct value *self, const struct inputs *inputs)
{
    const struct macro *macro = (struct macro *)self;
    struct scope *scope = scope_new(render, macro->scope);
    bool autoescape = render->autoescape;

    if (!bind_positional(render, macro, &inputs->positional, scope->names) ||
        !bind_keywords(render, macro, inputs->keywords, scope->names) || !bind_defaults(render, macro, scope))
        return NULL;

    struct capture capture = capture_start(render);

    render->autoescape = macro->autoescape;

    enum flow flow = execute(render, scope, macro->node->macro.body);

    render->autoescape = autoescape;
    return capture_finish(render, capture, flow != FLOW_FAILED);
}

static struct value *parameter_names(struct render *render, const struct macro *macro)
{
    struct value *names = object_tuple(render);

    for (const struct node *parameter = macro->node->macro.parameters; parameter; parameter = parameter->next)
        list_append(names, parameter->named.name);
    return names;
}

static struct value *macro_attribute(struct render *render, struct value *self, struct value *name)
{
    const struct macro *macro = (struct macro *)self;

    if (value_is_text(name, "name"))
        return macro->node->macro.name;
    if (value_is_text(name, "arguments"))
        return parameter_names(render, macro);
    if (value_is_text(name, "catch_varargs"))
        return value_bool(mentions(macro, MENTIONS_VARARGS));
    if (value_is_text(name, "catch_kwargs"))
        return value_bool(mentions(macro, MENTIONS_KWARGS));
    if (value_is_text(name, "caller"))
        return value_bool(mentions(macro, MENTIONS_CALLER));
    return undefined_member(render, self, name);
}

struct value *macro_define(struct render *render, struct scope *scope, const struct node *node)
{
    static const struct object_type type = {"Macro", macro_attribute, macro_call};
    struct macro *macro = object_new(render, &type, sizeof *macro);

    macro->node = node;
    macro->scope = scope;
    macro->autoescape = render->autoescape;
    return &macro->value;
}
