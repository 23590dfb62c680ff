/* grains.filter_by and pillar.filter_by: choosing a row of a lookup table, as a formula's map.jinja does. */
#pragma once

#include "common/registry/module.h"

/* clang-format off */
/* What filter_by reads, after lookup_dict and the parameter that names the path. */
#define FILTER_BY_OPTIONS                           \
    OPTIONAL("merge", PARAM_ANY, "None"),           \
    OPTIONAL("default", PARAM_ANY, "'default'"),    \
    OPTIONAL("base", PARAM_ANY, "None")
/* clang-format on */

/*
 * The row whose key, as a glob, matches the value at `path` in `data`. It is merged over `base`, and `merge`
 * over it.
 */
struct value *filter_by(struct call *call, const struct value *data, struct bytes path);
/* Merges the argument `merge` over `row`, which may be None. */
struct value *filter_by_merge(struct call *call, struct value *row, bool merge_lists);
