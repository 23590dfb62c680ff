/* Cron expressions: five fields with lists, ranges, steps and names, or a word such as @daily. */
#pragma once

#include "common/base/arena.h"
#include "modules/common/schedule/calendar.h"

enum cron_field {
    CRON_MINUTE,
    CRON_HOUR,
    CRON_DAY,
    CRON_MONTH,
    CRON_WEEKDAY,
    CRON_FIELDS,
};

struct cron {
    uint64_t allowed[CRON_FIELDS]; /* a bit for each number */
};

bool cron_parse(struct arena *arena, const char *text, struct cron *cron, struct error *err);
/*
 * The first match later than `after`, or CALENDAR_NEVER. When daylight saving repeats an hour, only an
 * expression for every hour matches in it twice.
 */
time_t cron_next(const struct cron *cron, time_t after);
