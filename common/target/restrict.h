/*
 * Narrowing a target to the minions that the master has matched, for minions that get every job and match it
 * themselves.
 */
#pragma once

#include "common/target/target.h"

/*
 * The words of a compound target that means what `source` does, but only among `ids` or, with `excludes`,
 * only outside them. `source` has been parsed, and is by grains or pillar. NULL if no compound target can say
 * that.
 */
struct value *target_restrict(struct arena *arena, const struct target_source *source,
                              const struct value *ids, bool excludes);
