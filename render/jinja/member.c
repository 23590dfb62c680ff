#include "render/jinja/member.h"

#include "render/jinja/builtin.h"
#include "render/jinja/iterator.h"
#include "render/jinja/number.h"
#include "render/jinja/text.h"
#include "render/jinja/undefined.h"

struct slice_span {
    int64_t start;
    int64_t step;
    size_t count;
};

static struct value *group_field(const struct value *group, const struct value *name)
{
    if (group->flavor != FLAVOR_GROUP)
        return NULL;
    return value_is_text(name, "grouper") ? group->items[0]
           : value_is_text(name, "list")  ? group->items[1]
                                          : NULL;
}

static struct value *find_attribute(struct render *render, struct value *subject, struct value *name,
                                    bool or_item)
{
    struct value *found = builtin_method(render, subject, name->text);

    if (!found && subject->type == VALUE_OBJECT && subject->object_type->attribute)
        return subject->object_type->attribute(render, subject, name);
    if (!found)
        found = or_item && subject->type == VALUE_MAP ? map_find(subject, name) : group_field(subject, name);
    return found ? found : undefined_member(render, subject, name);
}

struct value *member_attribute(struct render *render, struct value *subject, struct value *name)
{
    return find_attribute(render, subject, name, true);
}

struct value *member_attribute_only(struct render *render, struct value *subject, struct value *name)
{
    return find_attribute(render, subject, name, false);
}

static bool is_indexed(const struct value *value)
{
    return value_is_string(value) || (value->type == VALUE_LIST && value->flavor <= FLAVOR_RANGE);
}

static size_t length_of(const struct value *sequence)
{
    return sequence->type == VALUE_LIST ? sequence->count : text_length(sequence);
}

static struct value *part_of_text(struct render *render, const struct value *text, size_t start, size_t count)
{
    if (text->type == VALUE_BYTES)
        return text_like(render, text, bytes_slice(text->text, start, start + count));

    struct bytes rest = bytes_from(text->text, text_offset(text->text, start));

    return text_like(render, text, bytes_slice(rest, 0, text_offset(rest, count)));
}

static struct value *item_at(struct render *render, const struct value *sequence, int64_t index)
{
    int64_t length = (int64_t)length_of(sequence);

    if (index < -length || index >= length)
        return NULL;
    index += index < 0 ? length : 0;
    if (sequence->type == VALUE_BYTES)
        return value_int(render->arena, (unsigned char)sequence->text.data[index]);
    return sequence->type == VALUE_LIST ? sequence->items[index]
                                        : part_of_text(render, sequence, (size_t)index, 1);
}

struct value *member_item(struct render *render, struct value *subject, struct value *key)
{
    struct value *found = NULL;

    if (!undefined_refuse(render, subject) || (subject->type == VALUE_MAP && !undefined_check(render, key)))
        return NULL;
    if (subject->type == VALUE_MAP)
        found = map_find(subject, key);
    else if (is_indexed(subject) && number_is_whole(key))
        found = item_at(render, subject, number_clamped(key));
    if (found)
        return found;
    return key->type == VALUE_TEXT ? member_attribute_only(render, subject, key)
                                   : undefined_member(render, subject, key);
}

size_t member_position(int64_t bound, size_t length)
{
    if (bound < 0)
        return bound < -(int64_t)length ? 0 : (size_t)(bound + (int64_t)length);
    return (size_t)bound < length ? (size_t)bound : length;
}

/* Going backwards, a bound lies from -1 to length - 1. */
static int64_t slice_bound(const struct value *bound, int64_t length, bool backwards, int64_t fallback)
{
    if (bound->type == VALUE_NULL)
        return fallback;

    int64_t position = number_clamped(bound);

    if (position < -length)
        return -backwards;
    if (position >= length)
        return length - backwards;
    return position < 0 ? position + length : position;
}

static struct slice_span slice_span(struct value *const bounds[3], int64_t length)
{
    int64_t step = bounds[2]->type == VALUE_NULL ? 1 : number_clamped(bounds[2]);
    bool backwards = step < 0;
    int64_t start = slice_bound(bounds[0], length, backwards, backwards ? length - 1 : 0);
    int64_t stop = slice_bound(bounds[1], length, backwards, backwards ? -1 : length);

    if (backwards ? start <= stop : start >= stop)
        return (struct slice_span){0, 1, 0};
    return (struct slice_span){start, step, (size_t)((stop - start + (backwards ? 1 : -1)) / step + 1)};
}

static struct value *slice_list(struct render *render, const struct value *list, struct slice_span span)
{
    struct value *part = value_list(render->arena);

    part->tuple = list->tuple;
    part->flavor = list->flavor == FLAVOR_RANGE ? FLAVOR_RANGE : FLAVOR_PLAIN;
    for (size_t i = 0; i < span.count; i++)
        list_append(part, list->items[span.start + (int64_t)i * span.step]);
    return part;
}

static struct value *slice_text(struct render *render, struct value *text, struct slice_span span)
{
    if (span.step == 1)
        return part_of_text(render, text, (size_t)span.start, span.count);

    const struct value *characters = iterator_items(render, text);
    struct buffer part = {0};

    if (!characters)
        return NULL;
    characters = slice_list(render, characters, span);
    for (size_t i = 0; i < characters->count; i++) {
        if (text->type == VALUE_BYTES)
            buffer_add_char(&part, (char)characters->items[i]->integer);
        else
            buffer_add(&part, characters->items[i]->text);
    }
    return text_finish_like(render, text, &part);
}

struct value *member_slice(struct render *render, struct value *subject, struct value *const bounds[3])
{
    if (!undefined_refuse(render, subject))
        return NULL;
    if (!is_indexed(subject))
        return render_fail(render, "a '%s' cannot be sliced", object_type_name(subject));
    for (size_t i = 0; i < 3; i++) {
        if (!undefined_refuse(render, bounds[i]))
            return NULL;
        if (bounds[i]->type != VALUE_NULL && !number_is_whole(bounds[i]))
            return render_fail(render, "a slice takes integers, not a '%s'", object_type_name(bounds[i]));
    }
    if (value_number(bounds[2], 1) == 0)
        return render_fail(render, "a slice's step cannot be zero");

    struct slice_span span = slice_span(bounds, (int64_t)length_of(subject));

    return subject->type == VALUE_LIST ? slice_list(render, subject, span)
                                       : slice_text(render, subject, span);
}

static struct value *follow(struct render *render, struct value *subject, struct value *key,
                            struct value *fallback)
{
    struct value *found = member_item(render, subject, key);

    return found && !value_is_none(fallback) && undefined_is(found) ? fallback : found;
}

struct value *member_at_path(struct render *render, struct value *subject, struct value *path,
                             struct value *fallback)
{
    if (path->type != VALUE_TEXT)
        return path->type == VALUE_NULL ? subject : follow(render, subject, path, fallback);

    struct bytes rest = path->text;
    bool more = true;

    while (subject && more) {
        struct bytes step;

        more = bytes_cut(rest, BYTES("."), &step, &rest);

        struct value *index = step.len && text_is_digit((unsigned char)step.data[0])
                                  ? number_parse_int(render->arena, step, 10)
                                  : NULL;

        subject = follow(render, subject, index ? index : value_string(render->arena, step), fallback);
    }
    return subject;
}
