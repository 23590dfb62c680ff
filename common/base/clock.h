/* The time, and Salt's ways of writing it. */
#pragma once

#include "common/base/arena.h"

/* Seconds that only go forward, for deadlines and ages. */
double clock_steady(void);
/* Microseconds since 1970. */
int64_t clock_unix_micros(void);
/* Blocks the process. A signal ends the wait early; a negative time is no wait. */
void clock_sleep(double seconds);

/* `format` as strftime takes it, in UTC, followed by six digits of microseconds. */
char *clock_format_utc(struct arena *arena, const char *format, int64_t micros);
/* The present, as in an event's _stamp: 2026-01-31T23:59:59.000000. */
char *clock_stamp(struct arena *arena);
