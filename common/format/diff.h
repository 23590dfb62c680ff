/* Unified diffs, laid out as Python's difflib lays them out. */
#pragma once

#include "common/value/value.h"

/* A list of the lines of `text`, each with its ending. */
NEVER_NULL struct value *diff_lines(struct arena *arena, struct bytes text);

/* Appends nothing for equal texts. The names are for the two header lines, and may be empty. */
void diff_unified(struct buffer *out, struct bytes old, struct bytes new, const char *old_name,
                  const char *new_name);
