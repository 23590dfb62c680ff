/* salt.parallel_runners, which takes `runners`. */
#pragma once

#include "common/registry/call.h"

struct value *salt_parallel_runners(struct call *call);
/* `report` is the full return of saltutil.runner or saltutil.wheel. */
bool runner_succeeded(const struct value *report);
