/* The execution module system: stopping and restarting the machine, its clock, and its names. */
#include <stdlib.h>
#include <time.h>

#include "common/base/log.h"
#include "common/format/shell.h"
#include "modules/exec/network/network.h"
#include "system/line_file.h"
#include "system/tool.h"

#define MACHINE_INFO "/etc/machine-info"
#define DESCRIPTION "PRETTY_HOSTNAME="

enum {
    FIRST_YEAR = 1900,
};

static struct value *system_run_same_name(struct call *call)
{
    return output_or_failure(call, TOOL_OUTPUT(call, call->function->name));
}

static struct value *system_init(struct call *call)
{
    const char *level = call_cstring(call, "runlevel");

    return tool_check_name(call, level) ? output_or_failure(call, TOOL_OUTPUT(call, "init", level)) : NULL;
}

/* The row's `data` is the flag. */
static struct value *system_shutdown(struct call *call)
{
    const char *when = call_bool(call, "at_time") ? str_of(call->arena, call_value(call, "at_time")) : "now";

    return tool_check_name(call, when)
               ? output_or_failure(call, TOOL_OUTPUT(call, "shutdown", call->function->data, when))
               : NULL;
}

/* The present, in the local zone or at the call's utc_offset. */
static bool read_clock(struct call *call, struct tm *now)
{
    const char *offset = call_cstring(call, "utc_offset");
    time_t seconds = time(NULL);

    if (!offset)
        return localtime_r(&seconds, now);

    /* Unquoted, YAML reads +0100 as the octal number 64, which has too few digits to pass. */
    char *rest;
    long number = strtol(offset, &rest, 10);
    long east = (number / 100 * 60 + number % 100) * 60;

    if (*rest || strlen(offset + strspn(offset, "+-")) != 4 || labs(number) >= 2400 ||
        labs(number) % 100 >= 60)
        return error_set(call->err, "utc_offset must be text like '+0100', not %s", offset);
    seconds += east;
    gmtime_r(&seconds, now);
    now->tm_gmtoff = east;
    return true;
}

static struct value *system_get_clock(struct call *call)
{
    const char *name = call->function->name;
    struct tm now;
    char text[64];

    if (!read_clock(call, &now))
        return NULL;
    if (str_ends(name, "date_time"))
        strftime(text, sizeof text, "%F %T", &now);
    else if (str_ends(name, "date"))
        strftime(text, sizeof text, "%a %m/%d/%Y", &now);
    else
        strftime(text, sizeof text, "%I:%M:%S %p", &now);
    return value_text(call->arena, text);
}

static struct value *system_has_settable_hwclock(struct call *call)
{
    return value_bool(tool_exists(call, "hwclock") && TOOL_OUTPUT(call, "hwclock", "--test", "--systohc"));
}

/* Both conversions would make February 30 a day in March. */
static struct value *set_clock(struct call *call, struct tm wanted)
{
    struct tm normal = wanted;

    normal.tm_isdst = -1;

    struct timespec instant = {call_given(call, "utc_offset") ? timegm(&normal) - wanted.tm_gmtoff
                                                              : mktime(&normal)};

    if (normal.tm_mon != wanted.tm_mon || normal.tm_mday != wanted.tm_mday ||
        normal.tm_hour != wanted.tm_hour || normal.tm_min != wanted.tm_min)
        return call_refuse(call, "there is no such time");
    if (clock_settime(CLOCK_REALTIME, &instant) == -1) {
        error_format_errno(call->err, "cannot set the clock");
        return NULL;
    }
    if (system_has_settable_hwclock(call)->boolean && !TOOL_OUTPUT(call, "hwclock", "--systohc"))
        log_warning("The hardware clock keeps its time: %s", call->err->text);
    return value_bool(true);
}

static struct value *system_set_system_date_time(struct call *call)
{
    struct tm when;
    const struct {
        const char *name;
        int *field;
        int base;
    } parts[] = {{"years", &when.tm_year, FIRST_YEAR},
                 {"months", &when.tm_mon, 1},
                 {"days", &when.tm_mday},
                 {"hours", &when.tm_hour},
                 {"minutes", &when.tm_min},
                 {"seconds", &when.tm_sec}};

    if (!read_clock(call, &when))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        int64_t number = call_int(call, parts[i].name);

        if (number < 0 || number > INT16_MAX)
            return call_refuse(call, "%s cannot be %lld", parts[i].name, (long long)number);
        if (call_given(call, parts[i].name))
            *parts[i].field = (int)number - parts[i].base;
    }
    return set_clock(call, when);
}

/* The first parameter is the text, and the row's `data` lists its forms. */
static struct value *system_set_clock_from_text(struct call *call)
{
    const char *text = call_cstring(call, call->function->params[0].name);

    for (const char *const *form = call->function->data; *form; form++) {
        struct tm when;

        if (!read_clock(call, &when))
            return NULL;
        if (strstr(*form, "%M"))
            when.tm_sec = 0;

        const char *rest = strptime(text, *form, &when);

        if (rest && !*rest && when.tm_year > 0)
            return set_clock(call, when);
    }
    return call_refuse(call, "'%s' is not in a form that Brine reads", text);
}

/* The number of lines if there is none. */
static size_t description_line(const struct line_file *info)
{
    size_t number = 0;

    while (number < info->lines->count && !str_starts(line_file_line(info, number), DESCRIPTION))
        number++;
    return number;
}

static struct value *system_get_computer_desc(struct call *call)
{
    const struct line_file *info = line_file_load(call->arena, MACHINE_INFO, call->err);

    if (!info || description_line(info) == info->lines->count)
        return info ? value_bool(false) : NULL;

    const struct value *words = shell_split(
        call->arena, bytes_of(line_file_line(info, description_line(info)) + strlen(DESCRIPTION)), call->err);

    return words ? value_text(call->arena, strlist_join(words, " ")) : NULL;
}

static struct value *system_set_computer_desc(struct call *call)
{
    struct line_file *info = line_file_load(call->arena, MACHINE_INFO, call->err);

    if (!info || !field_check("desc", call_bytes(call, "desc").data, FIELD_LINE, call->err))
        return NULL;

    size_t number = description_line(info);
    struct buffer line = {0};

    line_file_remove(info, number, number < info->lines->count ? number + 1 : number);
    buffer_add_text(&line, DESCRIPTION);
    shell_quote(&line, call_bytes(call, "desc"));
    line_file_insert(info, number, buffer_finish(&line, call->arena).data);
    return true_or_failure(line_file_save(call, info));
}

#define OFFSET OPTIONAL("utc_offset", PARAM_CSTRING, "None")
#define AT_TIME OPTIONAL("at_time", PARAM_ANY, "None")
#define PART(name) OPTIONAL(name, PARAM_INT, "None")

static const char *const TIME_FORMS[] = {"%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H:%M", NULL};
static const char *const DATE_FORMS[] = {"%Y-%m-%d", "%m-%d-%y", "%m-%d-%Y", "%m/%d/%y",
                                         "%m/%d/%Y", "%Y/%m/%d", NULL};

static const struct function functions[] = {
    {"get_computer_desc", system_get_computer_desc, NO_PARAMS, "Return the machine's description, or False."},
    {"get_computer_name", network_get_hostname, NO_PARAMS, "Return the machine's name."},
    {"get_system_date", system_get_clock, PARAMS(OFFSET), "Return the date."},
    {"get_system_date_time", system_get_clock, PARAMS(OFFSET), "Return the date and the time."},
    {"get_system_time", system_get_clock, PARAMS(OFFSET), "Return the time."},
    {"halt", system_run_same_name, NO_PARAMS, "Halt the machine."},
    {"has_settable_hwclock", system_has_settable_hwclock, NO_PARAMS,
     "Say whether the hardware clock can be set."},
    {"init", system_init, PARAMS(REQUIRED("runlevel", PARAM_CSTRING)), "Change the run level."},
    {"poweroff", system_run_same_name, NO_PARAMS, "Turn the machine off."},
    {"reboot", system_shutdown, PARAMS(AT_TIME), "Restart the machine, now or in so many minutes.",
     .data = "-r"},
    {"set_computer_desc", system_set_computer_desc, PARAMS(REQUIRED("desc", PARAM_CSTRING)),
     "Set the machine's description."},
    {"set_computer_name", network_mod_hostname, PARAMS(REQUIRED("hostname", PARAM_CSTRING)),
     "Rename the machine."},
    {"set_system_date", system_set_clock_from_text, PARAMS(REQUIRED("newdate", PARAM_CSTRING), OFFSET),
     "Set the date, from YYYY-MM-DD or MM/DD/YYYY.", .data = DATE_FORMS},
    {"set_system_date_time", system_set_system_date_time,
     PARAMS(PART("years"), PART("months"), PART("days"), PART("hours"), PART("minutes"), PART("seconds"),
            OFFSET),
     "Set those parts of the clock that are given."},
    {"set_system_time", system_set_clock_from_text, PARAMS(REQUIRED("newtime", PARAM_CSTRING), OFFSET),
     "Set the time, from HH:MM or HH:MM:SS, with or without AM or PM.", .data = TIME_FORMS},
    {"shutdown", system_shutdown, PARAMS(AT_TIME), "Shut the machine down, now or in so many minutes.",
     .data = "-h"},
    {0},
};

const struct module exec_system = {"system", functions};
