/* Finds which of many texts match a glob, without trying each one for each glob. */
#pragma once

#include "common/value/value.h"

struct glob_index;

/* `texts` is a list of strings, which must not change. */
NEVER_NULL struct glob_index *glob_index_new(struct arena *arena, const struct value *texts);
/* A list of those that match, in their order. */
NEVER_NULL struct value *glob_index_find(struct glob_index *index, struct arena *arena, struct bytes pattern);
