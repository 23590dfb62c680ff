#include "render/jinja/loop.h"

#include "render/jinja/builtin.h"
#include "render/jinja/evaluate.h"
#include "render/jinja/iterator.h"
#include "render/jinja/undefined.h"

/* The loop's `if` is tried on an item as late as can be, because the body may change what it looks at. */
struct loop {
    struct value value;
    const struct node *node;
    struct scope *outer;
    struct scope *test_scope;
    int64_t depth;
    struct iterator iterator;
    struct iterator ahead; /* over the items that were fetched early, to answer `last` or `length` */
    int64_t turns;
    struct value *previous;
    struct value *current;
    struct value *watched; /* what `changed` saw last */
};

static enum flow run_loop(struct render *render, struct scope *scope, const struct node *node,
                          struct value *iterable, int64_t depth);

static bool fetch(struct render *render, struct loop *loop, struct value **item)
{
    for (bool wanted = false; !wanted;) {
        if (!render_step(render) || !iterator_next(render, &loop->iterator, item))
            return false;
        if (!*item || !loop->node->loop.test)
            return true;
        if (!scope_assign(render, loop->test_scope, loop->node->loop.target, *item, false) ||
            !evaluate_truth(render, loop->test_scope, loop->node->loop.test, &wanted))
            return false;
    }
    return true;
}

static size_t count_ahead(const struct loop *loop)
{
    return loop->ahead.source->count - loop->ahead.position;
}

static bool look_ahead(struct render *render, struct loop *loop, size_t wanted)
{
    struct value *item;

    while (count_ahead(loop) < wanted) {
        if (!fetch(render, loop, &item))
            return false;
        if (!item)
            break;
        list_append(loop->ahead.source, item);
    }
    return true;
}

static struct value *attribute_by_length(struct render *render, struct loop *loop, int64_t beyond_rest)
{
    return look_ahead(render, loop, SIZE_MAX)
               ? value_int(render->arena, (int64_t)count_ahead(loop) + beyond_rest)
               : NULL;
}

static struct value *next_item(struct render *render, struct loop *loop)
{
    if (!look_ahead(render, loop, 1))
        return NULL;
    return count_ahead(loop) ? loop->ahead.source->items[loop->ahead.position]
                             : undefined_because(render, "there is no next item");
}

static struct value *loop_attribute(struct render *render, struct value *self, struct value *name)
{
    struct loop *loop = (struct loop *)self;
    bool from_zero = bytes_ends_with(name->text, BYTES("0"));
    struct bytes stem = bytes_slice(name->text, 0, name->text.len - from_zero);

    if (bytes_is(stem, "index"))
        return value_int(render->arena, loop->turns - from_zero);
    if (bytes_is(stem, "revindex"))
        return attribute_by_length(render, loop, !from_zero);
    if (bytes_is(stem, "depth"))
        return value_int(render->arena, loop->depth - from_zero);
    if (value_is_text(name, "first"))
        return value_bool(loop->turns == 1);
    if (value_is_text(name, "last"))
        return look_ahead(render, loop, 1) ? value_bool(!count_ahead(loop)) : NULL;
    if (value_is_text(name, "length"))
        return attribute_by_length(render, loop, loop->turns);
    if (value_is_text(name, "previtem"))
        return loop->previous ? loop->previous : undefined_because(render, "there is no previous item");
    if (value_is_text(name, "nextitem"))
        return next_item(render, loop);
    return undefined_member(render, self, name);
}

static struct value *loop_recurse(struct render *render, struct value *self, const struct inputs *inputs)
{
    const struct loop *loop = (struct loop *)self;

    if (!loop->node->loop.recursive)
        return render_fail(render, "only a loop that is marked 'recursive' can be called");
    if (inputs->positional.count != 1 || inputs->keywords)
        return render_fail(render, "loop() takes one argument, the items to go through");

    struct capture capture = capture_start(render);
    enum flow flow = run_loop(render, loop->outer, loop->node, inputs->positional.items[0], loop->depth + 1);

    return capture_finish(render, capture, flow != FLOW_FAILED);
}

static struct value *loop_cycle(const struct use *use)
{
    const struct loop *loop = (struct loop *)use->subject;
    const struct value *choices = use_value(use, "args");

    return choices->count ? choices->items[(loop->turns - 1) % choices->count]
                          : use_fail(use, "there is nothing to cycle through");
}

static struct value *loop_changed(const struct use *use)
{
    struct loop *loop = (struct loop *)use->subject;
    struct value *before = loop->watched;
    bool changed = true;

    loop->watched = use_value(use, "args");
    if (before && !operator_compare(use->render, OPERATOR_NOT_EQUAL, before, loop->watched, &changed))
        return NULL;
    return value_bool(changed);
}

static const struct builtin loop_methods[] = {
    {"cycle", loop_cycle, TAKES_ANY, WITH(REST)},
    {"changed", loop_changed, TAKES_ANY, WITH(REST)},
    {0},
};

static const struct object_type loop_type = {"LoopContext", loop_attribute, loop_recurse, loop_methods};

/* `*item` is NULL at the end. */
static bool advance(struct render *render, struct loop *loop, struct value **item)
{
    if (!(count_ahead(loop) ? iterator_next(render, &loop->ahead, item) : fetch(render, loop, item)))
        return false;
    if (*item) {
        loop->turns++;
        loop->previous = loop->current;
        loop->current = *item;
    }
    return true;
}

static enum flow run_turn(struct render *render, struct loop *loop, struct scope *scope)
{
    static const struct value variable = {.type = VALUE_TEXT, .text = {"loop", sizeof "loop" - 1}};

    scope_clear(render, scope);
    if (loop->node->loop.has_variable)
        map_put(scope->names, &variable, &loop->value);
    if (!scope_assign(render, scope, loop->node->loop.target, loop->current, false))
        return FLOW_FAILED;
    return execute(render, scope, loop->node->loop.body);
}

static enum flow run_loop(struct render *render, struct scope *scope, const struct node *node,
                          struct value *iterable, int64_t depth)
{
    struct loop *loop = object_new(render, &loop_type, sizeof *loop);
    struct scope *inner = scope_new(render, scope);
    bool finished_a_turn = false; /* in Jinja, `else` runs unless a turn reached the end of the body */
    enum flow flow = FLOW_ON;
    struct value *item;

    loop->node = node;
    loop->outer = scope;
    loop->test_scope = node->loop.test ? scope_new(render, scope) : NULL;
    loop->depth = depth;
    loop->ahead.source = value_list(render->arena);
    if (!iterator_start(render, &loop->iterator, iterable))
        return FLOW_FAILED;
    while (flow != FLOW_BREAK) {
        if (!advance(render, loop, &item))
            return FLOW_FAILED;
        if (!item)
            break;
        flow = run_turn(render, loop, inner);
        if (flow == FLOW_FAILED)
            return flow;
        finished_a_turn |= flow == FLOW_ON;
    }
    scope_clear(render, inner);
    return finished_a_turn ? FLOW_ON : execute(render, inner, node->loop.otherwise);
}

enum flow loop_execute(struct render *render, struct scope *scope, const struct node *node)
{
    struct value *iterable = evaluate(render, scope, node->loop.source);

    return iterable ? run_loop(render, scope, node, iterable, 1) : FLOW_FAILED;
}
