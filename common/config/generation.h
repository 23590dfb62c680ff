/* Reference counts on the settings of each reload, for config.c. */
#pragma once

#include "common/base/arena.h"

struct generation;

/* It lives in `arena`, which it frees at its end only if it `owns` it. The caller has a hold on it. */
NEVER_NULL struct generation *generation_new(struct arena *arena, bool owns);
/* It then lasts at least as long as `arena`, and so do those that follow it. */
void generation_hold(struct generation *generation, struct arena *arena);
/* Gives up the caller's hold on `current`. */
void generation_replace(struct generation *current, struct generation *next);
/* Gives up a hold. */
void generation_release(void *held);
