#include "render/jinja/stack.h"

#include "render/jinja/builtin.h"

/* The filter of that name, with its input as the first argument. */
static struct value *traverse_call(struct render *render, UNUSED struct value *self,
                                   const struct inputs *inputs)
{
    struct inputs rest = *inputs;

    if (!inputs->positional.count)
        return render_fail(render, "traverse needs the data to look in");
    rest.positional.items++;
    rest.positional.capacity = --rest.positional.count;
    return builtin_run(render, builtin_find(BUILTIN_FILTER, BYTES("traverse")), inputs->positional.items[0],
                       &rest);
}

void stack_add_globals(struct render *render, struct value *globals)
{
    static const struct object_type traverse = {"function", .call = traverse_call};
    struct value *tools = value_map(render->arena);

    map_set(tools, "traverse", object_new(render, &traverse, sizeof(struct value)));
    map_set_text(tools, "cfg_path", render->source->stack_config);
    map_set(globals, "__stack__", tools);
    map_set(globals, "__salt__", map_get(globals, "salt"));
    map_set(globals, "__grains__", map_get(globals, "grains"));
    map_set(globals, "__opts__", map_get(globals, "opts"));
}
