#include "common/registry/describe.h"

#include "common/registry/bind.h"

static void add_param(struct buffer *out, const struct param *param)
{
    if (param->kind == PARAM_VARARGS || param->kind == PARAM_KWARGS)
        buffer_repeat(out, '*', param->kind == PARAM_KWARGS ? 2 : 1);
    buffer_add_text(out, param->name);
    if (param_is_named(param) && param->fallback)
        buffer_printf(out, "=%s", param->fallback);
}

const char *describe_signature(struct arena *arena, const char *name, const struct function *function)
{
    struct buffer out = {0};

    for (const struct param *param = function->params; param->name; param++) {
        if (param->kind == PARAM_STRAYS)
            continue;
        buffer_add_text(&out, out.len ? ", " : "");
        add_param(&out, param);
    }
    return arena_printf(arena, "%s(%s)", name, buffer_finish(&out, arena).data);
}

const char *describe_function(struct arena *arena, const char *name, const struct function *function)
{
    struct buffer out = {0};
    const char *before = "\n    Not implemented: ";
    const char *after = "";

    buffer_printf(&out, "\n    %s\n\n    %s\n", function->help, describe_signature(arena, name, function));
    for (const struct param *param = function->params; param->name; param++) {
        if (param->kind != PARAM_LACKING)
            continue;
        buffer_printf(&out, "%s%s", before, param->name);
        before = ", ";
        after = "\n";
    }
    buffer_add_text(&out, after);
    return buffer_finish(&out, arena).data;
}
