/*
 * The patterns in ACL rules. Each must match the whole of its subject, and allows nothing that Salt's would
 * not.
 */
#pragma once

#include "common/value/value.h"

/* For "module.function", or a name without a module. `sys.*` and `sys` mean that module, and not `system`. */
bool pattern_fits_function(struct arena *arena, const struct value *pattern, const char *name);
/* A regular expression for an argument as text. */
bool pattern_fits_argument(struct arena *arena, const struct value *pattern, const struct value *given);
/* A glob or, if it looks like one, a regular expression. */
bool pattern_fits_user(struct arena *arena, const struct value *pattern, const char *name);
/* A regular expression, unless it is just a host's name. */
bool pattern_fits_minion(struct arena *arena, const struct value *pattern, const char *id);
