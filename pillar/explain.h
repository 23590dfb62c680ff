/* pillar.explain: finding the sources of a pillar key. */
#pragma once

#include "common/value/value.h"

/*
 * From what pillar_origins gave, and a path such as "a:b": {value?, errors?, sources}. Each source has the
 * value that it gave, and a file also the lines of its template that name the key, or the most of its path.
 */
NEVER_NULL struct value *pillar_explain(struct arena *arena, const struct value *pillar,
                                        const struct value *origins, struct bytes path);
