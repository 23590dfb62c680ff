#include "render/custom.h"

#include "common/registry/limits.h"
#include "common/registry/registry.h"

static const char *function_of(struct arena *arena, struct bytes name)
{
    return arena_printf(arena, "%.*s.render", BYTES_ARGS(name));
}

bool custom_renderer_exists(const struct render_source *source, struct arena *arena, struct bytes name)
{
    struct registry registry = registry_custom(source->host, CUSTOM_RENDERERS);

    return registry_find(&registry, source->host, function_of(arena, name)) != NULL;
}

struct value *custom_renderer_run(struct arena *arena, const struct render_source *source, struct bytes name,
                                  struct value *input, struct error *err)
{
    struct registry registry = registry_custom(source->host, CUSTOM_RENDERERS);
    struct value *args = value_list(arena);
    struct value *kwargs = value_map(arena);

    if (bytes_is(name, "py") && !limits_admit_python(source->host, err))
        return NULL;
    list_append(args, input);
    list_append_text(args, source_saltenv(source));
    list_append_text(args, source->sls ? source->sls : "");
    if (source->context) {
        map_update(kwargs, source->context);
        map_set(kwargs, "context", source->context);
    }
    map_remove(kwargs, "saltenv");
    map_remove(kwargs, "sls");
    map_set_text(kwargs, "tmplpath", source->path ? source->path : source->name);

    struct value *output =
        registry_call(&registry, source->host, arena, function_of(arena, name), args, kwargs, err);

    if (!output)
        error_format_prefix(err, "%s", source->name);
    return value_is(output, VALUE_NULL) ? value_map(arena) : output;
}
