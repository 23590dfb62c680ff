#include "render/jinja/salt.h"

#include "common/registry/limits.h"
#include "common/registry/registry.h"
#include "render/jinja/builtin.h"
#include "render/jinja/copy_on_write.h"
#include "render/jinja/iterator.h"
#include "render/jinja/undefined.h"

/* A module or a function. */
struct salt_object {
    struct value value;
    const char *name;
};

static const struct registry *functions_of(const struct render *render)
{
    return render->source->host->functions;
}

static struct value *named(struct render *render, const struct object_type *type, const char *name)
{
    struct salt_object *object = object_new(render, type, sizeof *object);

    object->name = name;
    return &object->value;
}

/* These hand their default back untouched, so it may be undefined. */
static bool returns_default(const char *name)
{
    return bytes_ends_with(bytes_of(name), BYTES(".get"));
}

static struct value *as_argument(struct render *render, const char *name, struct value *value)
{
    if (!returns_default(name) && !undefined_check(render, value))
        return NULL;
    if (generator_is(value))
        value = iterator_list(render, value);
    return value && copy_on_write_pass_argument(render, value) ? value : NULL;
}

struct value *salt_call(struct render *render, const char *name, const struct value *positional,
                        const struct value *keywords)
{
    struct value *args = value_list(render->arena);
    struct value *kwargs = value_map(render->arena);

    for (size_t i = 0; i < positional->count; i++) {
        struct value *value = as_argument(render, name, positional->items[i]);

        if (!value)
            return NULL;
        list_append(args, value);
    }
    for (size_t i = 0; keywords && i < keywords->count; i++) {
        struct value *value = as_argument(render, name, keywords->entries[i].value);

        if (!value || !copy_on_write_pass_argument(render, keywords->entries[i].key))
            return NULL;
        map_put(kwargs, keywords->entries[i].key, value);
    }
    if (!copy_on_write_pass_changed(render))
        return NULL;
    return limits_call(render->source->host, render->arena, name, args, kwargs, render->err);
}

static struct value *function_call(struct render *render, struct value *self, const struct inputs *inputs)
{
    return salt_call(render, ((struct salt_object *)self)->name, &inputs->positional, inputs->keywords);
}

static struct value *find_function(struct render *render, const char *name)
{
    static const struct object_type type = {"function", .call = function_call};

    if (registry_find(functions_of(render), render->source->host, name))
        return named(render, &type, name);
    return undefined_because(render, arena_printf(render->arena, "the function '%s' is not available", name));
}

static struct value *module_attribute(struct render *render, struct value *self, struct value *name)
{
    return find_function(render, arena_printf(render->arena, "%s.%.*s", ((struct salt_object *)self)->name,
                                              BYTES_ARGS(name->text)));
}

static struct value *salt_attribute(struct render *render, UNUSED struct value *self, struct value *name)
{
    static const struct object_type type = {"module", module_attribute};
    const char *wanted = arena_copy(render->arena, name->text);

    if (!strchr(wanted, '.') && registry_has_module(functions_of(render), render->source->host, wanted))
        return named(render, &type, wanted);
    return find_function(render, wanted);
}

bool salt_has_function(struct render *render, const struct value *name)
{
    return registry_find(functions_of(render), render->source->host,
                         arena_copy(render->arena, value_content(name))) != NULL;
}

static struct value *salt_get(const struct use *use)
{
    struct value *found = find_function(use->render, use_text(use, "key").data);

    return undefined_is(found) ? use_value(use, "default") : found;
}

static struct value *salt_keys(const struct use *use)
{
    return registry_names(functions_of(use->render), use->render->source->host, use->arena);
}

static const struct builtin salt_methods[] = {
    {"get", salt_get, TAKES_ANY, WITH({"key", TAKES_CSTRING}, {"default", TAKES_ANY, OR_NONE})},
    {"keys", salt_keys},
    {0},
};

static const struct object_type salt_type = {"LazyLoader", salt_attribute, .methods = salt_methods};

struct value *salt_new(struct render *render)
{
    return object_new(render, &salt_type, sizeof(struct value));
}

bool salt_is(const struct value *value)
{
    return object_as(value, &salt_type) != NULL;
}
