/* Nested data, reached by a path such as "site:racks:0". */
#pragma once

#include "common/value/value.h"

/*
 * What `path` leads to, or NULL. A step that is no key as text is tried as the number or boolean it spells.
 * In a list, a step is a key of one of the maps in it, or else a position, from the end if negative.
 */
struct value *value_at_path(const struct value *root, struct bytes path, struct bytes delimiter);

/* Maps within maps, in which `path` leads to `value`. Steps past VALUE_MAX_DEPTH stay in the last key. */
struct value *value_under_path(struct arena *arena, struct bytes path, struct bytes delimiter,
                               const struct value *value);
