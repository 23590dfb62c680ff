/* Custom grains, from _grains. */
#pragma once

#include "common/config/config.h"

/*
 * A list with each function's map. A function that fails is logged, and gives its last good value, if any.
 * `detected` holds the core grains, which the functions may read.
 */
NEVER_NULL struct value *python_grains(struct arena *arena, const struct config *config,
                                       struct value *detected);
/* The last good list, without calling any function. It fails if some file has never given one. */
struct value *python_last_good_grains(struct arena *arena, const struct config *config, struct error *err);
