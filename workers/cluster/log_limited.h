/* Warnings about something that is tried again and again. */
#pragma once

#include "workers/cluster/cluster.h"

/* Logs it, unless the same was logged in the last minute. */
void log_limited(struct cluster *cluster, const char *format, ...) PRINTF_LIKE(2, 3);
