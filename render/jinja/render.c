#include "render/jinja/render.h"

#include "common/base/bounds.h"
#include "render/excerpt.h"
#include "render/jinja/tree.h"

enum {
    MOST_PLACES_TRACED = 8,
};

static unsigned depth; /* it guards the process's one stack */

bool render_has_room(struct render *render, size_t count, size_t size)
{
    size_t used = arena_size(render->arena) + render->out.len;

    if (used > limits_in_force.template_bytes ||
        (size && count > (limits_in_force.template_bytes - used) / size))
        return error_set(render->err, "the template needs more than %g MiB (max_template_bytes)",
                         (double)limits_in_force.template_bytes / (1 << 20));
    return true;
}

bool render_step(struct render *render)
{
    if (++render->steps > limits_in_force.template_steps)
        return error_set(render->err,
                         "the template takes more than %zu steps (max_template_steps); is a loop endless?",
                         limits_in_force.template_steps);
    return render_has_room(render, 0, 0);
}

bool render_enter(struct render *render)
{
    if (depth >= limits_in_force.template_depth)
        return error_set(render->err,
                         "the template nests too deeply (max_template_depth); is a recursion endless?");
    depth++;
    return true;
}

void render_leave(void)
{
    depth--;
}

void render_locate(struct render *render, const struct node *node)
{
    if (render->failures)
        return;
    render->failures = 1;
    excerpt_locate(
        render->err, render->source,
        (struct excerpt){node->template->name, node->template->text, node->line, node->template->text});
}

void render_trace(struct render *render, const struct node *node, const char *how)
{
    if (render->failures && render->failures++ < MOST_PLACES_TRACED)
        excerpt_note(render->err, "%s from %s, line %u", how, node->template->name, node->line);
}
