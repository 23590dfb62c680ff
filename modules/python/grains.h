/* Custom grains. */
#pragma once

#include "common/config/config.h"

/*
 * A list with each function's map. One that fails is logged, and gives what it last gave on this machine, if
 * anything. `detected` is what they may see.
 */
NEVER_NULL struct value *python_grains(struct arena *arena, const struct config *config,
                                       struct value *detected);
/* The same list as it last was, without calling any. It fails if there is a file that gave none. */
struct value *python_last_good_grains(struct arena *arena, const struct config *config, struct error *err);
