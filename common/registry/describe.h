/* Documentation, from a function's row. */
#pragma once

#include "common/registry/module.h"

/* As in grains.get(key, default='', delimiter=':'). */
const char *describe_signature(struct arena *arena, const char *name, const struct function *function);
/* What sys.doc shows: the help, the signature, and the arguments of Salt's that are refused. */
const char *describe_function(struct arena *arena, const char *name, const struct function *function);
