#include "common/value/change.h"

struct value *change_old_new(struct arena *arena, const struct value *old, const struct value *new)
{
    struct value *change = value_map(arena);

    map_set(change, "old", old ? old : value_null());
    map_set(change, "new", new ? new : value_null());
    return change;
}

struct value *change_old_new_text(struct arena *arena, const char *old, const char *new)
{
    return change_old_new(arena, old ? value_text(arena, old) : NULL, new ? value_text(arena, new) : NULL);
}
