/* Rate-limited warnings, for something that is tried again and again. */
#pragma once

#include "workers/cluster/cluster.h"

/* Logs a warning, unless the same text was logged in the last minute. */
void log_limited(struct cluster *cluster, const char *format, ...) PRINTF_LIKE(2, 3);
