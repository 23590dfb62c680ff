#include "render/jinja/boundary.h"

#include "render/jinja/undefined.h"

struct loan {
    struct loan *next;
    struct value *container;
    struct value original;
};

struct passage {
    struct render *render;
    bool for_function;
    size_t size; /* written out, with what is shared counted each time */
};

static void renew(struct render *render, struct value *container)
{
    struct value old = *container;

    *container =
        (struct value){.type = old.type, .tuple = old.tuple, .ordered = old.ordered, .arena = render->arena};
    if (old.type == VALUE_MAP)
        map_update(container, &old);
    else
        list_extend(container, &old);
}

void boundary_prepare_change(struct render *render, struct value *container)
{
    if (container->arena != render->arena) {
        struct loan *loan = arena_alloc(render->arena, sizeof *loan);

        *loan = (struct loan){render->loans, container, *container};
        render->loans = loan;
        renew(render, container);
    } else if (container->flavor == FLAVOR_SHARED) {
        renew(render, container);
    }
}

void boundary_return_loans(struct render *render)
{
    for (; render->loans; render->loans = render->loans->next)
        *render->loans->container = render->loans->original;
}

static void close_text(struct render *render, struct value *text)
{
    if (text->text.data[text->text.len] == '\0')
        return;
    text->text.data = arena_copy(render->arena, text->text);
    text->flavor = FLAVOR_PLAIN;
}

static bool pass(struct passage *passage, struct value *value, int depth);

static bool pass_members(struct passage *passage, struct value *container, int depth)
{
    if (depth >= VALUE_MAX_DEPTH)
        return error_set(passage->render->err, "the data holds itself, or is nested more than %d deep",
                         VALUE_MAX_DEPTH);
    if (passage->for_function)
        boundary_prepare_change(passage->render, container);
    for (size_t i = 0; i < container->count; i++) {
        bool ok = container->type == VALUE_LIST ? pass(passage, container->items[i], depth + 1)
                                                : pass(passage, container->entries[i].key, depth + 1) &&
                                                      pass(passage, container->entries[i].value, depth + 1);
        if (!ok)
            return false;
    }
    return render_has_room(passage->render, passage->size, 1);
}

static bool pass(struct passage *passage, struct value *value, int depth)
{
    struct render *render = passage->render;

    passage->size += sizeof *value + value_content(value).len;
    if (value_is_string(value))
        close_text(render, value);
    if (value->type == VALUE_LIST || value->type == VALUE_MAP)
        return pass_members(passage, value, depth);
    if (value->type != VALUE_OBJECT || passage->for_function)
        return true;
    return undefined_refuse(render, value) &&
           error_set(render->err, "a %s is not data", object_type_name(value));
}

bool boundary_pass_data(struct render *render, struct value *value)
{
    return pass(&(struct passage){render, false}, value, 0);
}

bool boundary_pass_argument(struct render *render, struct value *value)
{
    return pass(&(struct passage){render, true}, value, 0);
}

bool boundary_pass_loans(struct render *render)
{
    for (struct loan *loan = render->loans; loan && render->has_open_text; loan = loan->next) {
        if (!boundary_pass_argument(render, loan->container))
            return false;
    }
    return true;
}
