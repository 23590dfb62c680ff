#include "common/value/value.h"

#include <assert.h>
#include <stdlib.h>

enum {
    FIRST_CAPACITY = 4,
};

static void make_room(struct value *list)
{
    if (list->count < list->capacity)
        return;
    if (list->capacity > UINT32_MAX / 2)
        out_of_memory();
    list->capacity = list->capacity ? list->capacity * 2 : FIRST_CAPACITY;

    struct value **items = arena_array(list->arena, list->capacity, sizeof *items);

    if (list->count)
        memcpy(items, list->items, list->count * sizeof *items);
    list->items = items;
}

void list_insert(struct value *list, size_t position, const struct value *item)
{
    assert(list->type == VALUE_LIST && position <= list->count && item);
    make_room(list);
    memmove(list->items + position + 1, list->items + position,
            (list->count - position) * sizeof *list->items);
    list->items[position] = (struct value *)item;
    list->count++;
}

void list_append(struct value *list, const struct value *item)
{
    assert(list->type == VALUE_LIST && item);
    make_room(list);
    list->items[list->count++] = (struct value *)item;
}

void list_remove(struct value *list, size_t position)
{
    assert(list->type == VALUE_LIST && position < list->count);
    list->count--;
    memmove(list->items + position, list->items + position + 1,
            (list->count - position) * sizeof *list->items);
}

void list_extend(struct value *list, const struct value *more)
{
    size_t count = more->count; /* `more` may be `list` */

    for (size_t i = 0; i < count; i++)
        list_append(list, more->items[i]);
}

void list_append_text(struct value *list, const char *text)
{
    list_append(list, value_text(list->arena, text));
}

struct value *list_split(struct arena *arena, struct bytes text, struct bytes separator)
{
    struct value *parts = value_list(arena);

    for (struct bytes part; text.len;) {
        bytes_cut(text, separator, &part, &text);
        list_append(parts, value_string(arena, part));
    }
    return parts;
}

bool list_contains(const struct value *list, const struct value *item)
{
    for (size_t i = 0; i < list->count; i++) {
        if (value_equal(list->items[i], item))
            return true;
    }
    return false;
}

static int compare_items(const void *left, const void *right)
{
    return value_compare(*(struct value *const *)left, *(struct value *const *)right);
}

void list_sort(struct value *list)
{
    if (list->count)
        qsort(list->items, list->count, sizeof *list->items, compare_items);
}
