/* Going into the background, for -d. The command returns only once the daemon is ready, or has failed. */
#pragma once

#include "common/base/error.h"

/* Returns only in the daemon, unless it fails. */
bool detach_begin(struct error *err);
/* Before any worker inherits them: points the standard streams at /dev/null. */
void detach_streams(void);
/* Lets the command return: with success, or printing `failure`. Later calls do nothing. */
void detach_finish(const char *failure);
