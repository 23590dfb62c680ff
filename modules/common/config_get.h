/* Settings that an operator may keep in the configuration, in grains or in pillar. */
#pragma once

#include "common/registry/host.h"

/* The first of those three that is set to something true, or NULL. */
const struct value *config_get_truthy(const struct host *host, const char *name);
