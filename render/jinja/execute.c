#include "render/jinja/execute.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "render/jinja/block.h"
#include "render/jinja/evaluate.h"
#include "render/jinja/import.h"
#include "render/jinja/loop.h"
#include "render/jinja/show.h"
#include "render/jinja/text.h"

typedef enum flow executor(struct render *render, struct scope *scope, const struct node *node);

struct capture capture_start(struct render *render)
{
    struct capture capture = {render->out.len, render->muted};

    render->muted = false;
    return capture;
}

struct value *capture_finish(struct render *render, struct capture capture, bool ok)
{
    const struct value model = {.type = VALUE_TEXT,
                                .flavor = render->autoescape ? FLAVOR_MARKUP : FLAVOR_PLAIN};
    struct value *text =
        ok ? text_like(render, &model, bytes_from(buffer_bytes(&render->out), capture.start)) : NULL;

    render->out.len = capture.start;
    render->muted = capture.was_muted;
    return text;
}

struct value *execute_captured(struct render *render, struct scope *scope, const struct node *first)
{
    struct capture capture = capture_start(render);

    render->jump = execute(render, scope, first);
    return capture_finish(render, capture, render->jump != FLOW_FAILED);
}

static enum flow take_jump(struct render *render)
{
    enum flow jump = render->jump;

    render->jump = FLOW_ON;
    return jump;
}

static enum flow execute_data(struct render *render, UNUSED struct scope *scope, const struct node *node)
{
    if (!render->muted)
        buffer_add(&render->out, node->data);
    return FLOW_ON;
}

static enum flow execute_print(struct render *render, struct scope *scope, const struct node *node)
{
    if (render->muted)
        return FLOW_ON;

    struct value *value = evaluate(render, scope, node->operand);

    if (value && render->jump != FLOW_ON)
        return take_jump(render);
    if (value && render->autoescape && node->kind == NODE_PRINT) {
        value = show_as_text(render, value);
        value = value ? text_escape(render, value) : NULL;
    }
    return flow_of(value && show(render, &render->out, value, SHOW_PRINTED));
}

static enum flow execute_do(struct render *render, struct scope *scope, const struct node *node)
{
    return flow_of(evaluate(render, scope, node->operand) != NULL);
}

static enum flow execute_set(struct render *render, struct scope *scope, const struct node *node)
{
    struct value *value = evaluate(render, scope, node->set.value);

    if (value && render->jump != FLOW_ON)
        return take_jump(render);
    return flow_of(value && scope_assign(render, scope, node->set.target, value, node->set.exported));
}

/* A row of elifs is walked, so that it may be of any length. */
static enum flow execute_if(struct render *render, struct scope *scope, const struct node *node)
{
    bool truth;

    do {
        if (!evaluate_truth(render, scope, node->choice.test, &truth))
            return FLOW_FAILED;
        node = truth ? node->choice.body : node->choice.otherwise;
    } while (!truth && node && node->kind == NODE_IF && !node->next);
    return execute(render, scope, node);
}

static enum flow execute_jump(UNUSED struct render *render, UNUSED struct scope *scope,
                              const struct node *node)
{
    return node->kind == NODE_BREAK ? FLOW_BREAK : FLOW_CONTINUE;
}

static enum flow execute_with(struct render *render, struct scope *scope, const struct node *node)
{
    struct scope *inner = scope_new(render, scope);

    for (const struct node *assignment = node->choice.test; assignment; assignment = assignment->next) {
        struct value *value = evaluate(render, scope, assignment->set.value);

        if (!value || !scope_assign(render, inner, assignment->set.target, value, false))
            return FLOW_FAILED;
    }
    return execute(render, inner, node->choice.body);
}

static enum flow execute_autoescape(struct render *render, struct scope *scope, const struct node *node)
{
    bool before = render->autoescape;
    bool within;

    if (!evaluate_truth(render, scope, node->choice.test, &within))
        return FLOW_FAILED;
    render->autoescape = within;

    enum flow flow = execute(render, scope_new(render, scope), node->choice.body);

    render->autoescape = before;
    return flow;
}

static enum flow execute_profile(struct render *render, struct scope *scope, const struct node *node)
{
    struct value *label = evaluate(render, scope, node->choice.test);
    double began = clock_steady();

    label = label ? show_as_text(render, label) : NULL;
    if (!label)
        return FLOW_FAILED;

    enum flow flow = execute(render, scope, node->choice.body);

    log_write(LEVEL_PROFILE, "The block '%.*s' took %f s to render", BYTES_ARGS(label->text),
              clock_steady() - began);
    return flow;
}

static executor *const executors[] = {
    [NODE_DATA] = execute_data,
    [NODE_PRINT] = execute_print,
    [NODE_WRITE] = execute_print,
    [NODE_DO] = execute_do,
    [NODE_SET] = execute_set,
    [NODE_IF] = execute_if,
    [NODE_FOR] = loop_execute,
    [NODE_BREAK] = execute_jump,
    [NODE_CONTINUE] = execute_jump,
    [NODE_WITH] = execute_with,
    [NODE_AUTOESCAPE] = execute_autoescape,
    [NODE_PROFILE] = execute_profile,
    [NODE_INCLUDE] = import_include,
    [NODE_FROM] = import_names,
    [NODE_EXTENDS] = import_parent,
    [NODE_BLOCK] = block_execute,
};

enum flow execute(struct render *render, struct scope *scope, const struct node *first)
{
    enum flow flow = FLOW_ON;

    if (!render_enter(render))
        return FLOW_FAILED;
    for (const struct node *node = first; node && flow == FLOW_ON; node = node->next) {
        flow = executors[node->kind](render, scope, node);
        if (flow == FLOW_FAILED)
            render_locate(render, node);
    }
    render_leave();
    return flow;
}
