/* The arguments of one call, as they were written. They last only as long as the call. */
#pragma once

#include "common/value/value.h"

struct inputs {
    struct value positional; /* a list */
    struct value *keywords;  /* a map, or NULL */
    struct value *first[6];  /* so that most calls allocate nothing */
};

static inline void inputs_start(struct inputs *inputs, struct arena *arena)
{
    inputs->positional = (struct value){.type = VALUE_LIST, .arena = arena};
    inputs->positional.items = inputs->first;
    inputs->positional.capacity = COUNT_OF(inputs->first);
    inputs->keywords = NULL;
}
