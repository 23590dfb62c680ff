/*
 * Top files, which say what SLS files each minion gets. A top is a map from environments to maps from
 * targets to lists, which hold the names of files and settings such as {match: grain}.
 */
#pragma once

#include "common/config/config.h"
#include "common/target/target.h"

/* The environments that are `served`: those of file_roots in its order, and then the rest. */
struct value *top_environments_in_order(struct arena *arena, const struct config *config,
                                        const struct value *served);

/* Adds a rendered top file, all but its `include`. A target that `top` already has is replaced. */
bool top_add(struct value *top, const struct value *file, struct error *err);

/* Each environment's targets by their `order`, with only `match` and the names in their lists. */
struct value *top_ordered(struct arena *arena, const struct value *top);

/* A target with its list, which may name the matcher. */
struct target *top_target(struct arena *arena, struct entry entry, const struct value *nodegroups,
                          struct error *err);
/* Whether any of its targets looks at the pillar. */
bool top_needs_pillar(struct arena *arena, const struct value *top, const struct value *nodegroups);

/*
 * For each environment in which a target matches, a map from the names of its files, in order, to whether
 * that file may be missing. This is how a pillar reads its top, with `order` and `ignore_missing`. A target
 * that cannot be read is an error.
 */
struct value *top_matches(struct arena *arena, const struct value *top, const struct target_subject *subject,
                          const struct value *nodegroups, struct error *err);
