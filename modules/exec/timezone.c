/* The execution module timezone: the time zone and the hardware clock. */
#include "system/timezone.h"

#include <strings.h>
#include <time.h>

static struct value *timezone_get_zone(struct call *call)
{
    const char *zone = timezone_current(call);

    return zone ? value_text(call->arena, zone)
                : call_fail(call, "/etc/localtime matches no known time zone");
}

static struct tm local_time(void)
{
    time_t now = time(NULL);
    struct tm local = {0};

    tzset();
    localtime_r(&now, &local);
    return local;
}

static struct value *timezone_get_zonecode(struct call *call)
{
    return value_text(call->arena, local_time().tm_zone);
}

static struct value *timezone_get_offset(struct call *call)
{
    struct tm local = local_time();
    char offset[sizeof "+0000"] = "";

    strftime(offset, sizeof offset, "%z", &local);
    return value_text(call->arena, offset);
}

static struct value *timezone_set_zone(struct call *call)
{
    return true_or_failure(timezone_set(call, call_cstring(call, "timezone")));
}

static struct value *timezone_zone_compare(struct call *call)
{
    return value_bool(timezone_is(call, call_cstring(call, "timezone")));
}

static struct value *timezone_get_hwclock(struct call *call)
{
    return value_text(call->arena, timezone_clock_is_utc(call) ? "UTC" : "localtime");
}

static struct value *timezone_set_hwclock(struct call *call)
{
    const char *clock = call_cstring(call, "clock");
    bool utc = strcasecmp(clock, "utc") == 0;

    if (!utc && strcasecmp(clock, "localtime") != 0)
        return call_refuse(call, "'clock' must be UTC or localtime");
    return true_or_failure(timezone_set_clock(call, utc));
}

static const struct param zone_params[] = {REQUIRED("timezone", PARAM_CSTRING), {0}};

static const struct function functions[] = {
    {"get_zone", timezone_get_zone, NO_PARAMS, "Return the time zone, such as Europe/Oslo."},
    {"get_zonecode", timezone_get_zonecode, NO_PARAMS, "Return the zone's short name, such as CET."},
    {"get_offset", timezone_get_offset, NO_PARAMS, "Return the offset from UTC, such as +0100."},
    {"set_zone", timezone_set_zone, zone_params, "Set the time zone."},
    {"zone_compare", timezone_zone_compare, zone_params, "Return whether this is the time zone."},
    {"get_hwclock", timezone_get_hwclock, NO_PARAMS,
     "Return what the hardware clock keeps: UTC or localtime."},
    {"set_hwclock", timezone_set_hwclock, PARAMS(REQUIRED("clock", PARAM_CSTRING)),
     "Have the hardware clock keep UTC or localtime."},
    {0},
};

const struct module exec_timezone = {"timezone", functions};
