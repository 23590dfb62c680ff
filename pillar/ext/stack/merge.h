/* How the external pillar stack lays one file over the others: the key `__` names a strategy. */
#pragma once

#include "common/base/error.h"
#include "common/value/value.h"

/* Both are maps, and are used up. */
struct value *stack_merge(struct value *stack, struct value *over, struct error *err);
