#include "render/jinja/iterator.h"

#include "render/jinja/text.h"
#include "render/jinja/undefined.h"

static const struct object_type generator_type = {"generator"};

bool generator_is(const struct value *value)
{
    return object_as(value, &generator_type) != NULL;
}

void *generator_new(struct render *render, struct value *iterable, size_t size)
{
    struct generator *generator = object_new(render, &generator_type, size);

    return iterator_start(render, &generator->input, iterable) ? generator : NULL;
}

struct value *generator_of(struct render *render, struct value *list)
{
    return generator_new(render, list, sizeof(struct generator));
}

bool iterator_accepts(const struct value *value)
{
    return value_is_string(value) || value->type == VALUE_LIST || value->type == VALUE_MAP ||
           generator_is(value) || undefined_is(value);
}

static struct value *characters(struct render *render, const struct value *text)
{
    struct value *list = value_list(render->arena);
    struct bytes rest = text->text;

    if (!render_has_room(render, rest.len, 2 * sizeof *text))
        return NULL;
    for (size_t i = 0; text->type == VALUE_BYTES && i < rest.len; i++)
        list_append(list, value_int(render->arena, (unsigned char)rest.data[i]));
    while (text->type == VALUE_TEXT && rest.len) {
        const char *start = rest.data;

        text_take(&rest);
        list_append(list, value_string(render->arena, (struct bytes){start, (size_t)(rest.data - start)}));
    }
    return list;
}

bool iterator_start(struct render *render, struct iterator *iterator, struct value *iterable)
{
    *iterator = (struct iterator){iterable};
    if (!iterator_accepts(iterable))
        return error_set(render->err, "'%s' object is not iterable", object_type_name(iterable));
    if (iterable->type == VALUE_MAP)
        iterator->source = map_keys(render->arena, iterable);
    else if (value_is_string(iterable))
        iterator->source = characters(render, iterable);
    else if (undefined_is(iterable))
        iterator->source = value_list(render->arena);
    return iterator->source && undefined_check(render, iterable);
}

static bool generate(struct render *render, struct generator *generator, struct value **item)
{
    for (;;) {
        if (!render_step(render) || !iterator_next(render, &generator->input, item))
            return false;
        if (!*item || !generator->transform)
            return true;
        if (!generator->transform(render, generator, item))
            return false;
        if (*item)
            return true;
    }
}

bool iterator_next(struct render *render, struct iterator *iterator, struct value **item)
{
    struct value *source = iterator->source;

    if (source->type == VALUE_LIST) {
        *item = iterator->position < source->count ? source->items[iterator->position++] : NULL;
        return true;
    }
    if (!render_enter(render))
        return false;

    bool ok = generate(render, (struct generator *)source, item);

    render_leave();
    return ok;
}

struct value *iterator_items(struct render *render, struct value *iterable)
{
    struct iterator iterator;
    struct value *item;

    if (!iterator_start(render, &iterator, iterable))
        return NULL;
    if (iterator.source->type == VALUE_LIST)
        return iterator.source;

    struct value *list = value_list(render->arena);

    while (iterator_next(render, &iterator, &item)) {
        if (!item)
            return list;
        list_append(list, item);
    }
    return NULL;
}

struct value *iterator_list(struct render *render, struct value *iterable)
{
    struct value *items = iterator_items(render, iterable);

    if (items != iterable)
        return items;

    struct value *list = value_list(render->arena);

    list_extend(list, items);
    return list;
}
