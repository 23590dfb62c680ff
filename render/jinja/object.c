#include "render/jinja/object.h"

#include "render/jinja/undefined.h"

void *object_new(struct render *render, const struct object_type *type, size_t size)
{
    struct value *value = arena_alloc(render->arena, size);

    value->type = VALUE_OBJECT;
    value->arena = render->arena;
    value->object_type = type;
    return value;
}

const char *object_type_name(const struct value *value)
{
    static const char *const flavors[] = {
        [FLAVOR_RANGE] = "range",        [FLAVOR_SET] = "set",          [FLAVOR_KEYS] = "dict_keys",
        [FLAVOR_VALUES] = "dict_values", [FLAVOR_ITEMS] = "dict_items",
    };

    if (value->type == VALUE_OBJECT)
        return value->object_type->name;
    return flavors[value->flavor] ? flavors[value->flavor] : value_type_name(value);
}

bool object_is_list(const struct value *value)
{
    return value->type == VALUE_LIST && !value->tuple && value->flavor < FLAVOR_RANGE;
}

struct value *object_flavored(struct value *value, enum flavor flavor)
{
    value->flavor = flavor;
    return value;
}

struct value *object_tuple(struct render *render)
{
    struct value *tuple = value_list(render->arena);

    tuple->tuple = true;
    return tuple;
}

struct value *object_pair(struct render *render, const struct value *first, const struct value *second)
{
    struct value *pair = object_tuple(render);

    list_append(pair, first);
    list_append(pair, second);
    return pair;
}

bool object_truth(struct render *render, const struct value *value, bool *truth)
{
    *truth = value->type == VALUE_OBJECT ? !undefined_is(value) : value_truthy(value);
    return undefined_check(render, value);
}

static bool check_key_at(struct render *render, const struct value *value, int depth)
{
    if (value->type == VALUE_MAP || (value->type == VALUE_LIST && (!value->tuple || depth > VALUE_MAX_DEPTH)))
        return error_set(render->err, "a %s cannot be a key", object_type_name(value));
    for (size_t i = 0; value->tuple && i < value->count; i++) {
        if (!render_step(render) || !check_key_at(render, value->items[i], depth + 1))
            return false;
    }
    return undefined_check(render, value);
}

bool object_check_key(struct render *render, const struct value *value)
{
    return check_key_at(render, value, 0);
}

struct value *object_call(struct render *render, struct value *callee, const struct inputs *inputs)
{
    if (callee->type != VALUE_OBJECT || !callee->object_type->call)
        return render_fail(render, "'%s' object is not callable", object_type_name(callee));
    return render_step(render) ? callee->object_type->call(render, callee, inputs) : NULL;
}
