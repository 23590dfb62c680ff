/* Finding the chunks that an item of a requisite names. */
#pragma once

#include "highstate/chunk.h"

/* One such item. `module` may also be "id" or "sls". */
struct reference {
    const char *module;
    struct bytes pattern;
};

struct chunk_index;

bool reference_is_sls(struct reference reference);

NEVER_NULL struct chunk_index *chunk_index_new(struct arena *arena, struct chunks chunks);
/*
 * A list of their positions: if there are several, the same list each time. A name such as "[ -f x ]" is
 * itself before it is a glob.
 */
NEVER_NULL const struct value *chunk_index_find(struct chunk_index *index, struct reference reference);
