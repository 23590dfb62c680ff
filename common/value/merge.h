/* Laying one map over another. */
#pragma once

#include "common/value/value.h"

/*
 * Merges `over` into `base`, map within map. With `merge_lists`, a list gains the items that it lacks;
 * otherwise it is replaced, like any other value. `base` comes to share parts of `over`.
 */
void map_merge(struct value *base, const struct value *over, bool merge_lists);
