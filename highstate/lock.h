/* The lock that allows one state run at a time on a minion. */
#pragma once

#include "common/config/config.h"

/*
 * Returns a descriptor that holds the lock until it is closed or the process ends. Without `waits`, the
 * error names the run that has it, and err->code is EAGAIN.
 */
int lock_take(struct arena *arena, const struct config *config, bool waits, struct error *err);
/* A sentence on one of running_list's jobs. */
const char *lock_describe_holder(struct arena *arena, const struct value *job);
