/* Requests to the master, from a function. */
#pragma once

#include "common/registry/module.h"

/* Sends `load` as the request `cmd`. It fails on a minion that has no master. */
struct value *master_ask(struct call *call, const char *cmd, struct value *load);
