/* The saltutil functions that work only where the master runs. */
#pragma once

#include "common/registry/module.h"

struct value *saltutil_runner(struct call *call);
struct value *saltutil_wheel(struct call *call);
struct value *saltutil_cmd(struct call *call);

/* On a minion, the master's configuration is looked for beside its own. */
const struct config *saltutil_master_config(struct call *call);
