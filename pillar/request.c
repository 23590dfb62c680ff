#include "pillar/request.h"

#include "common/value/merge.h"
#include "common/value/path.h"
#include "common/value/print.h"

struct value *pillar_subtrees(struct arena *arena, const struct value *data, const struct value *paths)
{
    struct value *chosen = value_map(arena);

    for (size_t i = 0; i < paths->count; i++) {
        struct bytes path = bytes_of(value_str(arena, paths->items[i]));
        const struct value *found = value_at_path(data, path, BYTES(":"));

        if (found)
            map_merge(chosen, value_under_path(arena, path, BYTES(":"), value_copy(arena, found)), true);
    }
    return chosen;
}

struct pillar_request pillar_request_of(struct arena *arena, const struct config *config,
                                        const struct value *grains)
{
    return (struct pillar_request){
        .id = config->id,
        .grains = grains,
        .saltenv = config->saltenv,
        .pillarenv =
            config->pillarenv || !config->pillarenv_from_saltenv ? config->pillarenv : config->saltenv,
        .extra_data = pillar_subtrees(arena, config->values, config->pass_to_ext_pillars),
    };
}

static const struct value *text_or_none(struct arena *arena, const char *text)
{
    return text ? value_text(arena, text) : value_null();
}

struct pillar_request pillar_request_resolved(const struct config *config,
                                              const struct pillar_request *request)
{
    struct pillar_request resolved = *request;

    if (!request->saltenv)
        resolved.saltenv = config->saltenv;
    if (!request->pillarenv)
        resolved.pillarenv = config->pillarenv_from_saltenv ? request->saltenv : config->pillarenv;
    return resolved;
}

struct value *pillar_request_environments(struct arena *arena, const struct pillar_request *request)
{
    struct value *environments = value_map(arena);

    map_set_text(environments, "saltenv", request->saltenv ? request->saltenv : "base");
    map_set(environments, "pillarenv", text_or_none(arena, request->pillarenv));
    return environments;
}

static const struct value *map_or_empty(struct arena *arena, const struct value *map)
{
    return map ? map : value_map(arena);
}

struct value *pillar_request_write(struct arena *arena, const struct pillar_request *request)
{
    struct value *load = value_map(arena);

    map_set_text(load, "cmd", "_pillar");
    map_set_text(load, "ver", "2");
    map_set(load, "grains", map_or_empty(arena, request->grains));
    map_set(load, "saltenv", text_or_none(arena, request->saltenv));
    map_set(load, "pillarenv", text_or_none(arena, request->pillarenv));
    map_set(load, "pillar_override", map_or_empty(arena, request->override));
    map_set(load, "extra_minion_data", map_or_empty(arena, request->extra_data));
    if (request->ext)
        map_set(load, "ext", request->ext);
    if (!value_truthy(request->grains)) /* as under --skip-grains: the master must keep those that it has */
        map_set(load, "lacks_grains", value_bool(true));
    map_set(load, "is_usual", value_bool(request->is_usual));
    return load;
}

static const struct value *map_field(const struct value *load, const char *name)
{
    const struct value *field = map_get(load, name);

    return value_is(field, VALUE_MAP) && field->count ? field : NULL;
}

static const char *text_field(const struct value *load, const char *name)
{
    return value_truthy(map_get(load, name)) ? map_cstring(load, name) : NULL;
}

struct pillar_request pillar_request_read(const char *id, const struct value *load)
{
    return (struct pillar_request){
        .id = id,
        .grains = map_field(load, "grains"),
        .saltenv = text_field(load, "saltenv"),
        .pillarenv = text_field(load, "pillarenv"),
        .override = map_field(load, "pillar_override"),
        .ext = map_field(load, "ext"),
        .extra_data = map_field(load, "extra_minion_data"),
        /* Salt's minion sends clean_cache when it refreshes the pillar in its memory. */
        .is_usual = value_truthy(map_get(load, "is_usual")) || value_truthy(map_get(load, "clean_cache")),
    };
}
