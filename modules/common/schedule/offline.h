/* The saved schedule of a minion that is not running, for the argument `offline`. */
#pragma once

#include "common/registry/host.h"

/* The offline forms of the scheduler's requests "describe" and "put". */
struct value *offline_describe(struct arena *arena, const struct host *host, struct error *err);
bool offline_put(struct arena *arena, const struct config *config, const char *name,
                 const struct value *entry, bool only_checks, struct error *err);
