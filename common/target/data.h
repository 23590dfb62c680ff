/* Matching grains or pillar against an expression such as "site:rack:a*". */
#pragma once

#include "common/base/error.h"
#include "common/value/value.h"

/* How the value's part of the expression is taken. Case never counts there. */
enum data_syntax {
    DATA_GLOB,
    DATA_REGEX,
    DATA_EXACT,
};

struct data_pattern;

struct data_pattern *data_pattern_parse(struct arena *arena, struct bytes expression, struct bytes delimiter,
                                        enum data_syntax syntax, struct error *err);
bool data_pattern_matches(const struct data_pattern *pattern, const struct value *data);
/* The only top-level key that matching looks at. NULL for `*`, and for a key that need not be text. */
const char *data_pattern_top_key(struct arena *arena, const struct data_pattern *pattern);
