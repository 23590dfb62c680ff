/* Settings that an operator may keep in the configuration, in grains or in pillar, as for config.get. */
#pragma once

#include "common/registry/call.h"

/* The first true value of a top-level key in those three places, or NULL. */
const struct value *config_get_truthy(const struct host *host, const char *name);
/* What the function config.get returns, as text; `fallback` if that is empty. */
const char *config_get_text(struct call *call, const char *name, const char *fallback);
