/*
 * Reading a pillar tree for a minion: its top files, then the SLS files that they name, with their includes.
 */
#pragma once

#include "pillar/tree.h"

/* As render/top.h has it. */
NEVER_NULL struct value *files_top(const struct tree *tree);

/* Merges each of the minion's files into `pillar`. */
void files_merge(const struct tree *tree, const struct value *top, struct value *pillar);
