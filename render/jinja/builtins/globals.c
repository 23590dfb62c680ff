/* The functions that every template can call by name. */
#include "render/jinja/builtins/tables.h"

#include "render/jinja/scope.h"
#include "render/jinja/undefined.h"

enum {
    LONGEST_RANGE = 100000, /* as in Jinja's sandbox */
};

struct cycler {
    struct value value;
    const struct value *items;
    size_t position;
};

struct joiner {
    struct value value;
    struct value *separator;
    bool used;
};

static struct value *global_range(const struct use *use)
{
    bool has_start = !value_is_none(use_value(use, "stop"));
    int64_t next = has_start ? use_int(use, "start") : 0;
    int64_t stop = use_int(use, has_start ? "stop" : "start");
    int64_t step = use_int(use, "step");
    struct value *range = object_flavored(value_list(use->arena), FLAVOR_RANGE);

    if (!step)
        return use_fail(use, "the step cannot be zero");
    if (((long double)stop - next) / step > LONGEST_RANGE)
        return use_fail(use, "a range has at most %d items", LONGEST_RANGE);
    while (step > 0 ? next < stop : next > stop) {
        list_append(range, value_int(use->arena, next));
        if (__builtin_add_overflow(next, step, &next))
            break;
    }
    return range;
}

static struct value *global_dict(const struct use *use)
{
    struct value *map = value_map(use->arena);

    map->ordered = use->variant;
    return dicts_update_from(use, map) ? map : NULL;
}

static struct value *global_namespace(const struct use *use)
{
    struct value *attributes = global_dict(use);

    return attributes ? namespace_new(use->render, attributes) : NULL;
}

static struct value *global_raise(const struct use *use)
{
    return render_fail(use->render, "%.*s", BYTES_ARGS(use_text(use, "msg")));
}

static struct value *cycler_attribute(struct render *render, struct value *self, struct value *name)
{
    const struct cycler *cycler = (struct cycler *)self;

    return value_is_text(name, "current") ? cycler->items->items[cycler->position]
                                          : undefined_member(render, self, name);
}

static struct value *cycler_next(const struct use *use)
{
    struct cycler *cycler = (struct cycler *)use->subject;
    struct value *current = cycler->items->items[cycler->position];

    cycler->position = (cycler->position + 1) % cycler->items->count;
    return current;
}

static struct value *cycler_reset(const struct use *use)
{
    ((struct cycler *)use->subject)->position = 0;
    return value_null();
}

static struct value *global_cycler(const struct use *use)
{
    static const struct builtin methods[] = {{"next", cycler_next}, {"reset", cycler_reset}, {0}};
    static const struct object_type type = {"Cycler", cycler_attribute, .methods = methods};
    struct cycler *cycler = object_new(use->render, &type, sizeof *cycler);

    cycler->items = use_value(use, "args");
    return cycler->items->count ? &cycler->value : use_fail(use, "there is nothing to cycle through");
}

static struct value *joiner_call(struct render *render, struct value *self,
                                 UNUSED const struct inputs *inputs)
{
    struct joiner *joiner = (struct joiner *)self;
    struct value *text = joiner->used ? joiner->separator : value_text(render->arena, "");

    joiner->used = true;
    return text;
}

static struct value *global_joiner(const struct use *use)
{
    static const struct object_type type = {"Joiner", .call = joiner_call};
    struct joiner *joiner = object_new(use->render, &type, sizeof *joiner);

    joiner->separator = use_value(use, "sep");
    return &joiner->value;
}

static struct value *global_show_full_context(const struct use *use)
{
    const struct value *globals = use->render->globals;
    struct value *context = value_map(use->arena);

    for (size_t i = 0; i < globals->count; i++) {
        if (globals->entries[i].value->type != VALUE_OBJECT)
            map_put(context, globals->entries[i].key, globals->entries[i].value);
    }
    return context;
}

const struct builtin global_functions[] = {
    {"range", global_range, TAKES_ANY,
     WITH({"start", TAKES_INT}, {"stop", TAKES_INT, OR_NONE}, {"step", TAKES_INT, OR_INT(1)})},
    {"dict", global_dict, TAKES_ANY, WITH(REST, KEYWORDS)},
    {"odict", global_dict, TAKES_ANY, WITH(REST, KEYWORDS), true},
    {"namespace", global_namespace, TAKES_ANY, WITH(REST, KEYWORDS)},
    {"raise", global_raise, TAKES_ANY, WITH({"msg", TAKES_SHOWN})},
    {"cycler", global_cycler, TAKES_ANY, WITH(REST)},
    {"joiner", global_joiner, TAKES_ANY, WITH({"sep", TAKES_ANY, OR_TEXT(", ")})},
    {"show_full_context", global_show_full_context},
    {0},
};
