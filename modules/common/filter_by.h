/* Choosing a row of a look-up table by a grain or a pillar value, as map files do. */
#pragma once

#include "common/registry/module.h"

/* What filter_by reads, after lookup_dict and the parameter that names the path. */
#define FILTER_BY_OPTIONS                                                                                    \
    OPTIONAL("merge", PARAM_ANY, "None"), OPTIONAL("default", PARAM_ANY, "'default'"),                       \
        OPTIONAL("base", PARAM_ANY, "None")

/* The row whose key, as a glob, matches what `path` leads to in `data`; over `base`, and under `merge`. */
struct value *filter_by(struct call *call, const struct value *data, struct bytes path);
/* `row`, which may be None, under the argument `merge`. */
struct value *filter_by_merge(struct call *call, struct value *row, bool merge_lists);
