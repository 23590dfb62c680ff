#include "modules/common/schedule/cron.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

enum {
    NAME_LENGTH = 3,
    SUNDAY_AGAIN = 7,
    LONGEST_WAIT_IN_DAYS = 8 * 366, /* for a 29 February, around the year 2100 */
};

static const struct field_limits {
    const char *title;
    long least, most;
    const char *names; /* from `least` on */
} fields[CRON_FIELDS] = {
    {"minute", 0, 59, ""},
    {"hour", 0, 23, ""},
    {"day", 1, 31, ""},
    {"month", 1, 12, "janfebmaraprmayjunjulaugsepoctnovdec"},
    {"weekday", 0, SUNDAY_AGAIN, "sunmontuewedthufrisat"},
};

static const char *const shorthands[][2] = {
    {"@hourly", "0 * * * *"},  {"@daily", "0 0 * * *"},  {"@midnight", "0 0 * * *"}, {"@weekly", "0 0 * * 0"},
    {"@monthly", "0 0 1 * *"}, {"@yearly", "0 0 1 1 *"}, {"@annually", "0 0 1 1 *"},
};

/* -1 if there is neither a number nor a name. */
static long take_number(char **rest, const struct field_limits *field)
{
    if (isdigit((unsigned char)**rest))
        return strtol(*rest, rest, 10);
    for (long i = 0; field->names[i * NAME_LENGTH]; i++) {
        if (strncasecmp(*rest, &field->names[i * NAME_LENGTH], NAME_LENGTH) == 0) {
            *rest += NAME_LENGTH;
            return field->least + i;
        }
    }
    return -1;
}

static bool take(char **rest, char character)
{
    bool found = **rest == character;

    *rest += found;
    return found;
}

static bool parse_range(char *rest, const struct field_limits *field, uint64_t *allowed)
{
    long first = field->least;
    long last = field->most;

    if (!take(&rest, '*')) {
        first = take_number(&rest, field);
        if (take(&rest, '-'))
            last = take_number(&rest, field);
        else if (*rest != '/')
            last = first;
    }
    if (field == &fields[CRON_WEEKDAY] && first > 0 && last == 0)
        last = SUNDAY_AGAIN;

    long step = take(&rest, '/') ? take_number(&rest, field) : 1;

    if (*rest || first < 0 || step < 1 || step > INT16_MAX)
        return false;
    if (first < field->least || last > field->most || first > last)
        return false;
    for (long number = first; number <= last; number += step)
        *allowed |= UINT64_C(1) << number;
    return true;
}

static bool allows(const struct cron *cron, enum cron_field field, long number)
{
    return cron->allowed[field] >> number & 1;
}

bool cron_parse(struct arena *arena, const char *text, struct cron *cron, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(shorthands); i++) {
        if (strcmp(text, shorthands[i][0]) == 0)
            text = shorthands[i][1];
    }

    char *position = NULL;
    char *word = strtok_r(arena_copy(arena, bytes_of(text)), " \t\n", &position);
    size_t count = 0;

    *cron = (struct cron){0};
    for (; word && count < CRON_FIELDS; count++, word = strtok_r(NULL, " \t\n", &position)) {
        for (char *range; (range = strsep(&word, ","));) {
            if (!parse_range(range, &fields[count], &cron->allowed[count]))
                return error_set(err, "'%s' is no %s in '%s'", range, fields[count].title, text);
        }
    }
    if (allows(cron, CRON_WEEKDAY, 0) || allows(cron, CRON_WEEKDAY, SUNDAY_AGAIN))
        cron->allowed[CRON_WEEKDAY] |= 1U | 1U << SUNDAY_AGAIN;
    return (count == CRON_FIELDS && !word) || error_set(err, "'%s' does not have five fields", text);
}

static bool allows_all(const struct cron *cron, enum cron_field field)
{
    return __builtin_popcountll(cron->allowed[field]) == fields[field].most - fields[field].least + 1;
}

/* When both the day and the weekday are restricted, either will do. */
static bool allows_day(const struct cron *cron, wall_time midnight)
{
    struct tm parts;

    if (!gmtime_r(&midnight, &parts) || !allows(cron, CRON_MONTH, parts.tm_mon + 1))
        return false;

    bool day = allows(cron, CRON_DAY, parts.tm_mday);
    bool weekday = allows(cron, CRON_WEEKDAY, parts.tm_wday);

    return allows_all(cron, CRON_DAY) || allows_all(cron, CRON_WEEKDAY) ? day && weekday : day || weekday;
}

/* Every minute is tried, since on a day when the clock changes their order is not that of their instants. */
static time_t next_in_day(const struct cron *cron, wall_time midnight, time_t after)
{
    time_t best = CALENDAR_NEVER;

    for (long minute = 0; minute < CALENDAR_DAY / 60; minute++) {
        if (!allows(cron, CRON_HOUR, minute / 60) || !allows(cron, CRON_MINUTE, minute % 60))
            continue;

        time_t instant = calendar_first_instant(midnight + minute * 60);

        if (instant <= after && allows_all(cron, CRON_HOUR))
            instant = calendar_last_instant(midnight + minute * 60);
        if (instant > after && (best == CALENDAR_NEVER || instant < best))
            best = instant;
    }
    return best;
}

time_t cron_next(const struct cron *cron, time_t after)
{
    wall_time midnight = calendar_wall(after) / CALENDAR_DAY * CALENDAR_DAY;
    time_t next = CALENDAR_NEVER;

    for (int day = 0; day < LONGEST_WAIT_IN_DAYS && next == CALENDAR_NEVER; day++, midnight += CALENDAR_DAY) {
        if (allows_day(cron, midnight))
            next = next_in_day(cron, midnight, after);
    }
    return next;
}
