/*
 * Top files, which say what SLS files each minion gets. A top is a map from environments to maps from
 * targets to lists, which hold the names of files and settings such as {match: grain}.
 */
#pragma once

#include "common/target/target.h"

/* Adds a rendered top file, all but its `include`. A target that `top` already has is replaced. */
bool top_add(struct value *top, const struct value *file, struct error *err);

/* Each environment's targets by their `order`, with only `match` and the names in their lists. */
struct value *top_ordered(struct arena *arena, const struct value *top);

/*
 * For each environment in which a target matches, a map from the names of its files, in order, to whether
 * that file may be missing. A target that cannot be parsed is logged, and matches nothing.
 */
struct value *top_matches(struct arena *arena, const struct value *top, const struct target_subject *subject,
                          const struct value *nodegroups);
