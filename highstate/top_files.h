/* The top files of all environments, merged as top_file_merging_strategy says. */
#pragma once

#include "highstate/session.h"

/* Those that are served: base, and then the rest as file_roots has them. */
NEVER_NULL struct value *top_files_environments(struct session *session);
/* A top, as render/top.h has it. */
NEVER_NULL struct value *top_files_merged(struct session *session);
