/* Mail aliases, for the state. */
#pragma once

#include "common/registry/call.h"

/* Whether an alias for this list of targets can be written. */
bool aliases_check(struct call *call, const char *name, const struct value *targets);
