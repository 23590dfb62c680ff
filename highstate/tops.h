/* The SLS files that the top files and master_tops give this minion. */
#pragma once

#include "highstate/session.h"

/* In a Brine master's answer to _master_opts. With False, the request _master_tops is spared. */
#define TOPS_MASTER_HAS_ANY "has_master_tops"
/* Likewise: its file_roots do not name every environment, since the file server cannot list them. */
#define TOPS_LACKS_ENVIRONMENTS "lacks_environments"

/* {saltenv: [the name or glob of an SLS]}. */
NEVER_NULL struct value *tops_matches(struct session *session);
