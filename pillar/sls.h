/* Pillar SLS files, and those that they include. */
#pragma once

#include "pillar/tree.h"

/* Merges files into `pillar`. `names` maps each name or glob to whether it may be missing. */
void sls_merge_all(const struct tree *tree, struct tree_environment *environment, const struct value *names,
                   struct value *pillar);
