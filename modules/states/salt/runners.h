/* salt.parallel_runners, which takes `runners`. */
#pragma once

#include "common/registry/call.h"

struct value *salt_parallel_runners(struct call *call);
/* Of what saltutil.runner or saltutil.wheel returns in full. */
bool runner_succeeded(const struct value *report);
