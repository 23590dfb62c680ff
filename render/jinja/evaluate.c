#include "render/jinja/evaluate.h"

#include "render/jinja/builtin.h"
#include "render/jinja/execute.h"
#include "render/jinja/import.h"
#include "render/jinja/iterator.h"
#include "render/jinja/macro.h"
#include "render/jinja/member.h"
#include "render/jinja/undefined.h"

typedef struct value *evaluator(struct render *render, struct scope *scope, const struct node *node);

bool evaluate_truth(struct render *render, struct scope *scope, const struct node *node, bool *truth)
{
    struct value *value = evaluate(render, scope, node);

    if (value && object_truth(render, value, truth))
        return true;
    render_locate(render, node);
    return false;
}

static struct value *evaluate_name(struct render *render, struct scope *scope, const struct node *node)
{
    return scope_find(render, scope, node->named.name);
}

static struct value *evaluate_list(struct render *render, struct scope *scope, const struct node *node)
{
    struct value *list = value_list(render->arena);

    list->tuple = node->kind == NODE_TUPLE;
    for (const struct node *item = node->first; item; item = item->next) {
        struct value *value = evaluate(render, scope, item);

        if (!value)
            return NULL;
        list_append(list, value);
    }
    return list;
}

static struct value *evaluate_dict(struct render *render, struct scope *scope, const struct node *node)
{
    struct value *map = value_map(render->arena);

    for (const struct node *item = node->first; item; item = item->next->next) {
        struct value *key = evaluate(render, scope, item);
        struct value *value =
            key && object_check_key(render, key) ? evaluate(render, scope, item->next) : NULL;

        if (!value)
            return NULL;
        map_put(map, key, value);
    }
    return map;
}

static struct value *evaluate_attribute(struct render *render, struct scope *scope, const struct node *node)
{
    struct value *subject = evaluate(render, scope, node->named.operand);

    return subject ? member_attribute(render, subject, node->named.name) : NULL;
}

static struct value *evaluate_binary(struct render *render, struct scope *scope, const struct node *node)
{
    struct value *left = evaluate(render, scope, node->binary.left);
    struct value *right = left ? evaluate(render, scope, node->binary.right) : NULL;

    if (!right)
        return NULL;
    if (node->kind == NODE_ITEM)
        return member_item(render, left, right);
    return operator_apply(render, node->binary.operation, left, right);
}

static struct value *evaluate_slice(struct render *render, struct scope *scope, const struct node *node)
{
    struct value *subject = evaluate(render, scope, node->slice.subject);
    struct value *bounds[COUNT_OF(node->slice.bounds)];

    for (size_t i = 0; subject && i < COUNT_OF(bounds); i++) {
        bounds[i] = node->slice.bounds[i] ? evaluate(render, scope, node->slice.bounds[i]) : value_null();
        if (!bounds[i])
            return NULL;
    }
    return subject ? member_slice(render, subject, bounds) : NULL;
}

static bool add_keyword(struct render *render, struct inputs *inputs, const struct value *name,
                        const struct value *value)
{
    if (name->type != VALUE_TEXT)
        return error_set(render->err, "a keyword must be text, not %s", object_type_name(name));
    if (!inputs->keywords)
        inputs->keywords = value_map(render->arena);
    if (map_find(inputs->keywords, name))
        return error_set(render->err, "the keyword '%.*s' is given twice", BYTES_ARGS(name->text));
    map_put(inputs->keywords, name, value);
    return true;
}

static bool spread_keywords(struct render *render, struct inputs *inputs, const struct value *map)
{
    if (map->type != VALUE_MAP)
        return undefined_refuse(render, map) &&
               error_set(render->err, "** takes a dict, not %s", object_type_name(map));
    for (size_t i = 0; i < map->count; i++) {
        if (!add_keyword(render, inputs, map->entries[i].key, map->entries[i].value))
            return false;
    }
    return true;
}

static bool add_argument(struct render *render, struct scope *scope, const struct node *node,
                         struct inputs *inputs)
{
    struct value *value;

    switch (node->kind) {
    case NODE_KEYWORD:
        value = evaluate(render, scope, node->named.operand);
        return value && add_keyword(render, inputs, node->named.name, value);
    case NODE_SPREAD_KEYWORDS:
        value = evaluate(render, scope, node->operand);
        return value && spread_keywords(render, inputs, value);
    case NODE_SPREAD:
        value = evaluate(render, scope, node->operand);
        value = value ? iterator_items(render, value) : NULL;
        if (value)
            list_extend(&inputs->positional, value);
        return value != NULL;
    default:
        value = evaluate(render, scope, node);
        if (value)
            list_append(&inputs->positional, value);
        return value != NULL;
    }
}

/* A call, a filter or a test. */
static struct value *evaluate_call(struct render *render, struct scope *scope, const struct node *node)
{
    if (node->call.missing)
        return render_fail(render, "%s", node->call.missing);

    struct value *subject = evaluate(render, scope, node->call.subject);
    struct inputs inputs;

    if (!subject)
        return NULL;
    inputs_start(&inputs, render->arena);
    for (const struct node *argument = node->call.arguments; argument; argument = argument->next) {
        if (!add_argument(render, scope, argument, &inputs))
            return NULL;
    }

    struct value *result = node->call.builtin ? builtin_run(render, node->call.builtin, subject, &inputs)
                                              : object_call(render, subject, &inputs);
    if (!result)
        render_trace(render, node, node->call.builtin ? "loaded" : "called");
    return result;
}

static struct value *evaluate_not(struct render *render, struct scope *scope, const struct node *node)
{
    bool truth;

    return evaluate_truth(render, scope, node->operand, &truth) ? value_bool(!truth) : NULL;
}

static struct value *evaluate_sign(struct render *render, struct scope *scope, const struct node *node)
{
    struct value *operand = evaluate(render, scope, node->binary.right);

    return operand ? operator_sign(render, node->binary.operation, operand) : NULL;
}

static struct value *evaluate_logic(struct render *render, struct scope *scope, const struct node *node)
{
    struct value *left = evaluate(render, scope, node->binary.left);
    bool truth;

    if (!left || !object_truth(render, left, &truth))
        return NULL;
    return truth == (node->kind == NODE_OR) ? left : evaluate(render, scope, node->binary.right);
}

/* Gives the right side, from which a chain of comparisons goes on. */
static struct value *compare(struct render *render, struct scope *scope, const struct node *node, bool *holds)
{
    struct value *left;

    *holds = true;
    if (!render_enter(render))
        return NULL;
    left = node->binary.chained ? compare(render, scope, node->binary.left, holds)
                                : evaluate(render, scope, node->binary.left);
    render_leave();
    if (!left || !*holds)
        return left;

    struct value *right = evaluate(render, scope, node->binary.right);

    return right && operator_compare(render, node->binary.operation, left, right, holds) ? right : NULL;
}

static struct value *evaluate_comparison(struct render *render, struct scope *scope, const struct node *node)
{
    bool holds;

    return compare(render, scope, node, &holds) ? value_bool(holds) : NULL;
}

static struct value *evaluate_choice(struct render *render, struct scope *scope, const struct node *node)
{
    bool truth;

    if (!evaluate_truth(render, scope, node->choice.test, &truth))
        return NULL;
    if (!truth && !node->choice.otherwise)
        return undefined_lenient(render, "the inline if is false, and has no else");
    return evaluate(render, scope, truth ? node->choice.body : node->choice.otherwise);
}

static struct value *evaluate_capture(struct render *render, struct scope *scope, const struct node *node)
{
    return execute_captured(render, scope_new(render, scope), node->first);
}

static evaluator *const evaluators[] = {
    [NODE_NAME] = evaluate_name,
    [NODE_LIST] = evaluate_list,
    [NODE_TUPLE] = evaluate_list,
    [NODE_DICT] = evaluate_dict,
    [NODE_ATTRIBUTE] = evaluate_attribute,
    [NODE_ITEM] = evaluate_binary,
    [NODE_SLICE] = evaluate_slice,
    [NODE_CALL] = evaluate_call,
    [NODE_FILTER] = evaluate_call,
    [NODE_NOT] = evaluate_not,
    [NODE_SIGN] = evaluate_sign,
    [NODE_AND] = evaluate_logic,
    [NODE_OR] = evaluate_logic,
    [NODE_BINARY] = evaluate_binary,
    [NODE_COMPARISON] = evaluate_comparison,
    [NODE_CHOICE] = evaluate_choice,
    [NODE_CAPTURE] = evaluate_capture,
    [NODE_MACRO] = macro_define,
    [NODE_MODULE] = import_module,
};

struct value *evaluate(struct render *render, struct scope *scope, const struct node *node)
{
    struct value *value = NULL;

    if (node->kind == NODE_CONSTANT)
        return node->constant;
    if (render_enter(render)) {
        value = evaluators[node->kind](render, scope, node);
        render_leave();
    }
    if (!value)
        render_locate(render, node);
    return value;
}
