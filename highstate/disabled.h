/* Whether state.disable has turned off the highstate, an SLS file or a state function. */
#pragma once

#include "common/registry/host.h"

#define DISABLED_GRAIN "state_runs_disabled"

NEVER_NULL struct value *disabled_list(struct arena *arena, const struct host *host);
/* The entry that matches "highstate", the name of an SLS file or a "module.function"; or NULL. */
const char *disabled_by(const struct host *host, const char *name);
