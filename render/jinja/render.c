#include "render/jinja/render.h"

#include "render/excerpt.h"
#include "render/jinja/tree.h"

enum {
    MOST_PLACES_TRACED = 8,
};

static unsigned depth; /* it guards the process's one stack */

bool render_has_room(struct render *render, size_t count, size_t size)
{
    size_t used = arena_size(render->arena) + render->out.len;

    if (used > RENDER_MAX_BYTES || (size && count > (RENDER_MAX_BYTES - used) / size))
        return error_set(render->err, "the template needs more than %d MiB", RENDER_MAX_BYTES >> 20);
    return true;
}

bool render_step(struct render *render)
{
    if (++render->steps > RENDER_MAX_STEPS)
        return error_set(render->err, "the template takes more than %d steps; is a loop endless?",
                         RENDER_MAX_STEPS);
    return render_has_room(render, 0, 0);
}

bool render_enter(struct render *render)
{
    if (depth == RENDER_MAX_DEPTH)
        return error_set(render->err, "the template nests too deeply; is a recursion endless?");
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
    excerpt_locate(render->err, node->template->name, node->template->text, node->line);
}

void render_trace(struct render *render, const struct node *node, const char *how)
{
    if (render->failures && render->failures++ < MOST_PLACES_TRACED)
        excerpt_note(render->err, "%s from %s, line %u", how, node->template->name, node->line);
}
