/* Matching a call's arguments to its function's parameters. */
#pragma once

#include "common/registry/module.h"

enum bind_result {
    BIND_DONE,
    BIND_MISMATCH,        /* too many, too few, or of the wrong type */
    BIND_UNKNOWN_KEYWORD, /* or one that Brine lacks */
};

/* Fills call->bound, or else call->err. `args` and `kwargs` may be NULL. */
enum bind_result bind_arguments(struct call *call, const struct value *args, const struct value *kwargs);

/* Whether a caller can give this parameter by its name. */
bool param_is_named(const struct param *param);
/* NULL for a required parameter. */
struct value *param_default(struct arena *arena, const struct param *param);
