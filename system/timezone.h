/* The machine's time zone, and whether its hardware clock keeps UTC. */
#pragma once

#include "system/tool.h"

/* NULL if no zone matches /etc/localtime. */
const char *timezone_current(struct call *call);
bool timezone_is(struct call *call, const char *zone);
bool timezone_set(struct call *call, const char *zone);

bool timezone_clock_is_utc(struct call *call);
bool timezone_set_clock(struct call *call, bool utc);
