/* Salt's two kinds of name filter. Each takes a list of patterns, one pattern, or NULL for none. */
#pragma once

#include "common/base/error.h"
#include "common/value/value.h"

/*
 * A whitelist and a blacklist, in which a pattern may be a glob or a regular expression for the whole name.
 */
bool filter_allows(struct bytes name, const struct value *whitelist, const struct value *blacklist);

/* include_pat and exclude_pat, in which a pattern is a glob, or E@ and a regular expression to search for. */
bool filter_includes(struct bytes name, const struct value *include, const struct value *exclude,
                     bool *included, struct error *err);
/* Whether one of those patterns is a glob that matches. */
bool filter_has_glob_for(struct bytes name, const struct value *patterns);
