#include "common/format/spelling.h"

struct spelled_value {
    struct value value;
    struct spelling spelling;
};

struct value *spelling_attach(struct value *spellings, const struct value *value, struct spelling spelling)
{
    struct spelled_value *spelled = arena_alloc(spellings->arena, sizeof *spelled);

    *spelled = (struct spelled_value){*value, spelling};
    map_put(spellings, value_int(spellings->arena, (intptr_t)spelled), &spelled->value);
    return &spelled->value;
}

struct spelling *spelling_of(const struct value *spellings, const struct value *value)
{
    struct value address = {VALUE_INT, .integer = (intptr_t)value};
    struct spelled_value *spelled = (struct spelled_value *)map_find(spellings, &address);

    return spelled ? &spelled->spelling : NULL;
}
