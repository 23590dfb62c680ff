/* The option `providers` and a state's `provider`, which say what stands behind an execution module. */
#pragma once

#include "common/registry/host.h"

/* The provider that is named for `module`, or NULL. */
const char *provider_of(const struct host *host, struct bytes module);
/* The same, unless it is one that Brine's own module stands for. */
const char *provider_other(const struct host *host, struct bytes module);
