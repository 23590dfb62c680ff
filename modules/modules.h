/* The registries of built-in functions. */
#pragma once

#include "common/registry/registry.h"

/* What minions run, from modules/exec/. */
extern const struct registry exec_registry;
/* What brine-run runs, from modules/runners/. */
extern const struct registry runner_registry;
/* What SLS files name, from modules/states/. Each returns what highstate/result.h describes. */
extern const struct registry state_registry;
/* What changes the master itself, from modules/wheel/. */
extern const struct registry wheel_registry;
/* Where results and events are also sent, from modules/returners/. See modules/returner.h. */
extern const struct registry returner_registry;
