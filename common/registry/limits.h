/* The options disable_modules and whitelist_modules. Each function takes a "module.function". */
#pragma once

#include "common/registry/host.h"

/* Whether a job, a command or a state tree may name it. Functions may still call each other. */
bool limits_admit(const struct host *host, const char *name, struct error *err);
/* registry_call of an execution function that a state tree names, if it is admitted. */
struct value *limits_call(struct host *host, struct arena *arena, const char *name, const struct value *args,
                          const struct value *kwargs, struct error *err);
