/* Enforcing disable_modules, whitelist_modules and whitelist_state_modules. */
#pragma once

#include "common/registry/callees.h"

/* Whether a job, a command or a state tree may name that "module.function". Functions may call each other. */
bool limits_admit(const struct host *host, const char *name, struct error *err);
/* registry_call of an execution function that a state tree names, if it is admitted. */
struct value *limits_call(struct host *host, struct arena *arena, const char *name, const struct value *args,
                          const struct value *kwargs, struct error *err);
/* The same question of the execution functions in that list. States and code are asked as they run. */
bool limits_admit_callees(const struct host *host, const struct callee *callees, struct error *err);
/* Whether `names`, a list, has that function and all that its arguments would have it call. */
bool limits_list_has(struct host *host, const struct value *names, const struct callee *call);
/* A state that a caller has named, rather than the tree, needs its module in one of the whitelists. */
bool limits_admit_state(const struct host *host, const char *name, struct error *err);
/* Python could run any command, so a caller's is refused wherever a command would be. */
bool limits_admit_python(const struct host *host, struct error *err);
