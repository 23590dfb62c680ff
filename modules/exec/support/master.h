/* Requests to the master, from a function. */
#pragma once

#include "common/registry/module.h"

/* A map of the call's arguments of those names, which end with NULL. */
NEVER_NULL struct value *master_fields(const struct call *call, const char *const *names);
#define MASTER_FIELDS(call, ...) master_fields(call, (const char *const[]){__VA_ARGS__, NULL})

/* Sends `load` as the request `cmd`. It fails on a minion that has no master. */
struct value *master_ask(struct call *call, const char *cmd, struct value *load);
