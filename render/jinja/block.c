#include "render/jinja/block.h"

#include "render/jinja/inputs.h"
#include "render/jinja/undefined.h"

struct inheritance {
    const struct template *template;
    struct inheritance *parent;
};

/* One definition of a block, as `super` or an attribute of `self`. For `self` itself, only `scope` is set. */
struct definition {
    struct value value;
    const struct node *node;
    const struct inheritance *inheritance; /* of the file that holds it */
    struct scope *scope;
};

static struct value *definition_call(struct render *render, struct value *self, const struct inputs *inputs);
static struct value *definition_attribute(struct render *render, struct value *self, struct value *name);

static const struct object_type definition_type = {"BlockReference", definition_attribute, definition_call};

/* The first definition from `inheritance` upwards, or else an undefined value. */
static struct value *find_definition(struct render *render, const struct inheritance *inheritance,
                                     struct value *name, struct scope *scope)
{
    for (; inheritance; inheritance = inheritance->parent) {
        for (const struct node *node = inheritance->template->blocks; node; node = node->block.next) {
            if (!value_equal(node->block.name, name))
                continue;

            struct definition *definition = object_new(render, &definition_type, sizeof *definition);

            definition->node = node;
            definition->inheritance = inheritance;
            definition->scope = scope;
            return &definition->value;
        }
    }
    return undefined_because(
        render, arena_printf(render->arena, "there is no further block '%.*s'", BYTES_ARGS(name->text)));
}

static struct value *overridden(struct render *render, const struct definition *definition)
{
    return find_definition(render, definition->inheritance->parent, definition->node->block.name,
                           definition->scope);
}

static bool run_definition(struct render *render, const struct definition *definition)
{
    const struct node *node = definition->node;
    struct scope *scope = scope_new(render, definition->scope);

    if (node->block.required)
        return error_set(render->err, "block '%s' is required, and no file defines it",
                         node->block.name->text.data);
    map_set(scope->names, "super", overridden(render, definition));
    return render_step(render) && execute(render, scope, node->block.body) != FLOW_FAILED;
}

static struct value *definition_call(struct render *render, struct value *self, const struct inputs *inputs)
{
    if (inputs->positional.count || inputs->keywords)
        return render_fail(render, "a block takes no arguments");

    struct capture capture = capture_start(render);

    return capture_finish(render, capture, run_definition(render, (struct definition *)self));
}

static struct value *definition_attribute(struct render *render, struct value *self, struct value *name)
{
    return value_is_text(name, "super") ? overridden(render, (struct definition *)self)
                                        : undefined_member(render, self, name);
}

static struct value *self_attribute(struct render *render, struct value *self, struct value *name)
{
    struct scope *top = ((struct definition *)self)->scope;

    return find_definition(render, top->page->inheritance, name, top);
}

struct value *block_self(struct render *render, struct scope *scope)
{
    static const struct object_type type = {"TemplateReference", self_attribute};
    struct definition *self = object_new(render, &type, sizeof *self);

    self->scope = scope->page->top;
    return &self->value;
}

enum flow block_execute(struct render *render, struct scope *scope, const struct node *node)
{
    if (render->muted)
        return FLOW_ON;

    struct page *page = scope->page;
    struct value *found =
        find_definition(render, page->inheritance, node->block.name, node->block.scoped ? scope : page->top);

    return flow_of(undefined_refuse(render, found) && run_definition(render, (struct definition *)found));
}

/* Each file runs in the page's one top scope, so that a parent sees what its child has set. */
static bool run_inheritance(struct render *render, struct page *page, struct inheritance **end)
{
    const struct template *template = page->parent;

    if (!template)
        return true;
    if (!render_step(render) || !render_enter(render))
        return false;
    *end = arena_alloc(render->arena, sizeof **end);
    (*end)->template = template;
    page->parent = NULL;
    render->muted = false;

    bool ok = execute(render, page->top, template->body) != FLOW_FAILED &&
              run_inheritance(render, page, &(*end)->parent);

    render_leave();
    return ok;
}

struct page *block_run_page(struct render *render, const struct template *template, struct scope *outer)
{
    struct page *page = arena_alloc(render->arena, sizeof *page);
    bool muted = render->muted;
    bool autoescape = render->autoescape;

    *page = (struct page){scope_new(render, outer), value_map(render->arena), NULL, template};
    page->top->page = page;
    render->autoescape = false;

    bool ok = run_inheritance(render, page, &page->inheritance);

    render->muted = muted;
    render->autoescape = autoescape;
    return ok ? page : NULL;
}
