/* {old, new}: the form in which states and the pkg functions report a change. NULL stands for None. */
#pragma once

#include "common/value/value.h"

NEVER_NULL struct value *change_old_new(struct arena *arena, const struct value *old,
                                        const struct value *new);
NEVER_NULL struct value *change_old_new_text(struct arena *arena, const char *old, const char *new);
