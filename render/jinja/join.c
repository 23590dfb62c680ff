#include "render/jinja/join.h"

#include "render/jinja/text.h"

enum {
    LONG_TEXT = 512,
    LONG_LIST = 32,
};

/* Of the texts that share one stretch of memory, only the longest owns the room at its ends. */
struct growable_text {
    struct value value;
    struct arena *arena;
    size_t before;
    size_t after;
};

static struct growable_text *as_growable(struct render *render, struct value *text)
{
    struct growable_text *growable = (struct growable_text *)text;

    return text->flavor == FLAVOR_GROWABLE && growable->arena == render->arena ? growable : NULL;
}

static struct value *growable_text(struct render *render, enum value_type type, struct bytes text,
                                   size_t before, size_t after)
{
    struct growable_text *growable = arena_alloc(render->arena, sizeof *growable);

    *growable = (struct growable_text){
        {.type = type, .flavor = FLAVOR_GROWABLE, .text = text}, render->arena, before, after};
    return &growable->value;
}

/* The room is zeroed and one byte longer than it says, so a NUL follows whatever is written there. */
static struct value *extend(struct render *render, struct growable_text *old, struct bytes prefix,
                            struct bytes suffix)
{
    struct bytes middle = old->value.text;
    char *start = (char *)middle.data - prefix.len;

    memcpy(start, prefix.data, prefix.len);
    memcpy(start + prefix.len + middle.len, suffix.data, suffix.len);
    old->value.flavor = FLAVOR_PLAIN;
    render->has_open_text = true;
    return growable_text(render, old->value.type, (struct bytes){start, prefix.len + middle.len + suffix.len},
                         old->before - prefix.len, old->after - suffix.len);
}

struct value *join_text(struct render *render, struct value *left, struct value *right)
{
    struct growable_text *growable = as_growable(render, left);

    if (growable && growable->after >= right->text.len)
        return extend(render, growable, BYTES(""), right->text);
    growable = as_growable(render, right);
    if (growable && growable->before >= left->text.len)
        return extend(render, growable, left->text, BYTES(""));

    size_t len = left->text.len + right->text.len;
    size_t room = len < LONG_TEXT ? 0 : len / 2;

    if (!render_has_room(render, len + 2 * room, 1))
        return NULL;

    char *start = (char *)arena_alloc(render->arena, len + 2 * room + 1) + room;

    memcpy(start, left->text.data, left->text.len);
    memcpy(start + left->text.len, right->text.data, right->text.len);
    return growable_text(render, left->type, (struct bytes){start, len}, room, room);
}

struct value *join_lists(struct render *render, struct value *left, const struct value *right)
{
    struct value *joined = value_list(render->arena);

    if (!render_has_room(render, (size_t)left->count + right->count, 4 * sizeof *left->items))
        return NULL;
    if (left->count >= LONG_LIST && left->arena == render->arena) {
        *joined = *object_flavored(left, FLAVOR_SHARED);
        left->capacity = left->count; /* the room after its items is now the longer list's */
    } else {
        joined->tuple = left->tuple;
        list_extend(joined, left);
    }
    list_extend(joined, right);
    return joined;
}

struct value *join_repeated(struct render *render, const struct value *sequence, int64_t times)
{
    size_t count = times > 0 && value_truthy(sequence) ? (size_t)times : 0;
    struct buffer text = {0};

    if (sequence->type != VALUE_LIST) {
        if (!render_has_room(render, count, 2 * sequence->text.len))
            return NULL;
        text_add_fill(&text, sequence->text, count);
        return text_finish_like(render, sequence, &text);
    }
    if (!render_has_room(render, count, 4 * sizeof *sequence->items * sequence->count))
        return NULL;

    struct value *list = value_list(render->arena);

    list->tuple = sequence->tuple;
    for (size_t i = 0; i < count; i++)
        list_extend(list, sequence);
    return list;
}
