/*
 * map, select, reject and their attr forms, which apply another filter or test to each item as it is asked
 * for.
 */
#include "render/jinja/builtins/tables.h"

#include "render/jinja/iterator.h"
#include "render/jinja/member.h"

enum {
    REJECTS = 1 << 0,
    BY_ATTRIBUTE = 1 << 1,
};

struct selection {
    struct generator generator;
    struct value *attribute;       /* None for the item itself */
    struct value *fallback;        /* for a missing attribute, or NULL */
    const struct builtin *builtin; /* or NULL */
    struct inputs inputs;
    bool rejects;
};

static struct value *apply(struct render *render, const struct selection *selection, struct value *item)
{
    item = member_at_path(render, item, selection->attribute, selection->fallback);
    return item && selection->builtin ? builtin_run(render, selection->builtin, item, &selection->inputs)
                                      : item;
}

static bool map_item(struct render *render, struct generator *self, struct value **item)
{
    *item = apply(render, (struct selection *)self, *item);
    return *item != NULL;
}

static bool select_item(struct render *render, struct generator *self, struct value **item)
{
    const struct selection *selection = (struct selection *)self;
    const struct value *answer = apply(render, selection, *item);
    bool truth;

    if (!answer || !object_truth(render, answer, &truth))
        return false;
    if (truth == selection->rejects)
        *item = NULL;
    return true;
}

/* Anything false, None too, has no items. */
static struct selection *selection_new(const struct use *use)
{
    bool empty = use->subject->type != VALUE_OBJECT && !value_truthy(use->subject);
    struct selection *selection =
        generator_new(use->render, empty ? value_list(use->arena) : use->subject, sizeof *selection);

    if (selection)
        selection->attribute = value_null();
    return selection;
}

static struct value *take_first(struct value *args)
{
    struct value *first = args->count ? args->items[0] : NULL;

    if (first)
        list_remove(args, 0);
    return first;
}

/* The first of the arguments that are left, if any, names the built-in that gets the rest. */
static struct value *with_builtin(const struct use *use, struct selection *selection,
                                  enum builtin_group group)
{
    struct value *args = use_value(use, "args");
    const struct value *name = take_first(args);

    if (name && name->type != VALUE_TEXT)
        return use_fail(use, "a name must be text, not %s", object_type_name(name));
    selection->inputs = (struct inputs){*args, use_value(use, "kwargs")};
    selection->builtin = builtin_find(group, value_content(name));
    if (name && !selection->builtin)
        return use_fail(use, "no %s named '%.*s'", group == BUILTIN_TEST ? "test" : "filter",
                        BYTES_ARGS(value_content(name)));
    return &selection->generator.value;
}

static struct value *filter_map(const struct use *use)
{
    struct selection *selection = selection_new(use);
    struct value *kwargs = use_value(use, "kwargs");

    if (!selection)
        return NULL;
    selection->generator.transform = map_item;
    if (use_value(use, "args")->count)
        return with_builtin(use, selection, BUILTIN_FILTER);
    selection->attribute = map_remove(kwargs, "attribute");
    selection->fallback = map_remove(kwargs, "default");
    if (!selection->attribute || kwargs->count)
        return use_fail(use, "takes a filter's name, or the keywords attribute and default");
    return &selection->generator.value;
}

static struct value *filter_select(const struct use *use)
{
    struct selection *selection = selection_new(use);

    if (!selection)
        return NULL;
    selection->generator.transform = select_item;
    selection->rejects = use->variant & REJECTS;
    if (use->variant & BY_ATTRIBUTE)
        selection->attribute = take_first(use_value(use, "args"));
    return selection->attribute ? with_builtin(use, selection, BUILTIN_TEST)
                                : use_fail(use, "the attribute is missing");
}

const struct builtin selecting_filters[] = {
    {"map", filter_map, TAKES_DEFINED, WITH(REST, KEYWORDS)},
    {"select", filter_select, TAKES_DEFINED, WITH(REST, KEYWORDS)},
    {"reject", filter_select, TAKES_DEFINED, WITH(REST, KEYWORDS), REJECTS},
    {"selectattr", filter_select, TAKES_DEFINED, WITH(REST, KEYWORDS), BY_ATTRIBUTE},
    {"rejectattr", filter_select, TAKES_DEFINED, WITH(REST, KEYWORDS), BY_ATTRIBUTE | REJECTS},
    {0},
};
