/* Times as a schedule writes them, in the local zone. Nothing here reads the clock. */
#pragma once

#include <time.h>

#include "common/base/error.h"

enum {
    CALENDAR_NEVER = -1,
    CALENDAR_DAY = 86400,
};

/* What a clock on the wall shows, counted as if it were UTC, so that every day has 24 hours. */
typedef time_t wall_time;

wall_time calendar_wall(time_t instant);
/*
 * The instant at which the clock shows `wall`. A time that daylight saving skips comes as much later as the
 * clock jumped.
 */
time_t calendar_first_instant(wall_time wall);
/* The same, but in a repeated hour the second instant. */
time_t calendar_last_instant(wall_time wall);

struct moment {
    wall_time wall; /* of any one occurrence */
    time_t period;  /* a day, a week, or 0 for a date */
};

/* "2031-05-06 17:00", "Monday 5:15pm", "5pm". With a `format`, only what strptime makes of that. */
bool moment_parse(const char *text, const char *format, struct moment *moment, struct error *err);
/* The first occurrence later than `after`, or CALENDAR_NEVER. */
time_t moment_next(struct moment moment, time_t after);
/* The date itself, or else the first occurrence since the day of `now` began. */
time_t moment_from_today(struct moment moment, time_t now);
