/* The beacon memusage: fires while at least a given part of the memory is not available. */
#include <math.h>

#include "modules/beacons/beacon.h"
#include "system/proc/stats.h"

static bool check(struct arena *arena UNUSED, const struct value *settings, struct error *err)
{
    return !isnan(beacon_number(map_get(settings, "percent"))) ||
           error_set(err, "it needs percent, such as 80%%");
}

static bool poll_memory(struct beacon_poll *poll)
{
    const struct value *table = proc_stats_table(poll->arena, "/proc/meminfo", poll->err);
    const struct value *total = map_get(table, "MemTotal");
    const struct value *available = map_get(table, "MemAvailable");

    if (!total || !available)
        return table && error_set(poll->err, "/proc/meminfo lacks MemTotal or MemAvailable");

    double whole = beacon_number(total->items[0]);
    double percent = proc_stats_percent(whole - beacon_number(available->items[0]), whole);

    if (percent >= beacon_number(map_get(poll->settings, "percent")))
        map_set(beacon_event(poll, ""), "memusage", value_float(poll->arena, percent));
    return true;
}

const struct beacon_type beacon_memusage = {"memusage", BEACON_KEYS("percent"), check, poll_memory};
