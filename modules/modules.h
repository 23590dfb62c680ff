/* The built-in functions. */
#pragma once

#include "common/registry/registry.h"

/* What minions run, from modules/exec/. */
extern const struct registry exec_registry;
/* What brine-run runs, from modules/runners/. */
extern const struct registry runner_registry;
