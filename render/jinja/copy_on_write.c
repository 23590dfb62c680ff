#include "render/jinja/copy_on_write.h"

#include "render/jinja/undefined.h"

struct saved_container {
    struct saved_container *next;
    struct value *container;
    struct value original;
};

struct pass {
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

void copy_on_write_prepare(struct render *render, struct value *container)
{
    if (container->arena != render->arena) {
        struct saved_container *saved_container = arena_alloc(render->arena, sizeof *saved_container);

        *saved_container = (struct saved_container){render->saved_containers, container, *container};
        render->saved_containers = saved_container;
        renew(render, container);
    } else if (container->flavor == FLAVOR_SHARED) {
        renew(render, container);
    }
}

void copy_on_write_restore(struct render *render)
{
    for (; render->saved_containers; render->saved_containers = render->saved_containers->next)
        *render->saved_containers->container = render->saved_containers->original;
}

static void close_text(struct render *render, struct value *text)
{
    if (text->text.data[text->text.len] == '\0')
        return;
    text->text.data = arena_copy(render->arena, text->text);
    text->flavor = FLAVOR_PLAIN;
}

static bool pass_value(struct pass *pass, struct value *value, int depth);

static bool pass_members(struct pass *pass, struct value *container, int depth)
{
    if (depth >= VALUE_MAX_DEPTH)
        return error_set(pass->render->err, "the data holds itself, or is nested more than %d deep",
                         VALUE_MAX_DEPTH);
    if (pass->for_function)
        copy_on_write_prepare(pass->render, container);
    for (size_t i = 0; i < container->count; i++) {
        bool ok = container->type == VALUE_LIST
                      ? pass_value(pass, container->items[i], depth + 1)
                      : pass_value(pass, container->entries[i].key, depth + 1) &&
                            pass_value(pass, container->entries[i].value, depth + 1);
        if (!ok)
            return false;
    }
    return render_has_room(pass->render, pass->size, 1);
}

static bool pass_value(struct pass *pass, struct value *value, int depth)
{
    struct render *render = pass->render;

    pass->size += sizeof *value + value_content(value).len;
    if (value_is_string(value))
        close_text(render, value);
    if (value->type == VALUE_LIST || value->type == VALUE_MAP)
        return pass_members(pass, value, depth);
    if (value->type != VALUE_OBJECT || pass->for_function)
        return true;
    return undefined_refuse(render, value) &&
           error_set(render->err, "a %s is not data", object_type_name(value));
}

bool copy_on_write_pass_data(struct render *render, struct value *value)
{
    return pass_value(&(struct pass){render, false}, value, 0);
}

bool copy_on_write_pass_argument(struct render *render, struct value *value)
{
    return pass_value(&(struct pass){render, true}, value, 0);
}

bool copy_on_write_pass_changed(struct render *render)
{
    for (struct saved_container *saved_container = render->saved_containers;
         saved_container && render->has_open_text; saved_container = saved_container->next) {
        if (!copy_on_write_pass_argument(render, saved_container->container))
            return false;
    }
    return true;
}
