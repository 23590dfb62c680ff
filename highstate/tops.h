/* The top files of all environments, merged as top_file_merging_strategy says. */
#pragma once

#include "highstate/session.h"

/* {saltenv: {the name or glob of an SLS: whether it may be missing}}, for this minion. */
NEVER_NULL struct value *tops_matches(struct session *session);
