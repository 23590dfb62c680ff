#include "modules/common/schedule/calendar.h"

enum {
    WEEK = 7 * CALENDAR_DAY,
    FIRST_SUNDAY = 3 * CALENDAR_DAY, /* of 1970 */
};

static const struct day_form {
    const char *format;
    time_t period;
} day_forms[] = {
    {"%Y-%m-%dT"}, {"%Y-%m-%d"}, {"%m/%d/%Y"}, {"%Y/%m/%d"},       {"%b %d %Y"},
    {"%b %d, %Y"}, {"%d %b %Y"}, {"%a", WEEK}, {"", CALENDAR_DAY},
};

static const char *const time_forms[] = {" %I:%M:%S %p", " %I:%M %p", " %I %p", " %H:%M:%S", " %H:%M", ""};

wall_time calendar_wall(time_t instant)
{
    struct tm parts;

    return localtime_r(&instant, &parts) ? instant + parts.tm_gmtoff : instant;
}

/* The instant of `wall` under the offset from UTC that holds at `sample`. */
static time_t under_offset_at(wall_time wall, time_t sample)
{
    return wall - (calendar_wall(sample) - sample);
}

time_t calendar_first_instant(wall_time wall)
{
    time_t by_old = under_offset_at(wall, wall - CALENDAR_DAY);
    time_t by_new = under_offset_at(wall, wall + CALENDAR_DAY);

    return calendar_wall(by_old) != wall && calendar_wall(by_new) == wall ? by_new : by_old;
}

time_t calendar_last_instant(wall_time wall)
{
    time_t by_new = under_offset_at(wall, wall + CALENDAR_DAY);

    return calendar_wall(by_new) == wall ? by_new : calendar_first_instant(wall);
}

static bool parse_as(const char *text, struct day_form day, const char *time_form, struct moment *moment)
{
    struct tm parts = {.tm_year = 70, .tm_mday = 1};
    const char *rest = strptime(text, day.format, &parts);

    rest = rest ? strptime(rest, time_form, &parts) : NULL;
    if (!rest || rest == text || *rest)
        return false;

    int day_of_month = parts.tm_mday;
    time_t shift = day.period == WEEK ? FIRST_SUNDAY + (time_t)parts.tm_wday * CALENDAR_DAY : 0;

    *moment = (struct moment){timegm(&parts) + shift, day.period};
    return parts.tm_mday == day_of_month; /* timegm turns 30 February into March */
}

bool moment_parse(const char *text, const char *format, struct moment *moment, struct error *err)
{
    if (format)
        return parse_as(text, (struct day_form){format}, "", moment) ||
               error_set(err, "'%s' is not a time of the form %s", text, format);
    for (size_t day = 0; day < COUNT_OF(day_forms); day++) {
        for (size_t hour = 0; hour < COUNT_OF(time_forms); hour++) {
            if (parse_as(text, day_forms[day], time_forms[hour], moment))
                return true;
        }
    }
    return error_set(err, "'%s' is not a time such as '2031-05-06 17:00', 'Monday 5:15pm' or '5pm'", text);
}

time_t moment_next(struct moment moment, time_t after)
{
    wall_time wall = moment.wall;

    if (!moment.period)
        return calendar_first_instant(wall) > after ? calendar_first_instant(wall) : CALENDAR_NEVER;
    wall += ((calendar_wall(after) - wall) / moment.period - 1) * moment.period;
    while (calendar_first_instant(wall) <= after)
        wall += moment.period;
    return calendar_first_instant(wall);
}

time_t moment_from_today(struct moment moment, time_t now)
{
    wall_time midnight = calendar_wall(now) / CALENDAR_DAY * CALENDAR_DAY;

    return moment.period ? moment_next(moment, calendar_first_instant(midnight) - 1)
                         : calendar_first_instant(moment.wall);
}
