/* Fires while at least a given part of the memory is not available. */
#include <math.h>

#include "modules/beacons/beacon.h"
#include "system/proc/figures.h"

static bool check(struct arena *arena UNUSED, const struct value *settings, struct error *err)
{
    return !isnan(beacon_number(map_get(settings, "percent"))) ||
           error_set(err, "it needs percent, such as 80%%");
}

static bool look_at_memory(struct look *look)
{
    const struct value *table = figures_table(look->arena, "/proc/meminfo", look->err);
    const struct value *total = map_get(table, "MemTotal");
    const struct value *available = map_get(table, "MemAvailable");

    if (!total || !available)
        return table && error_set(look->err, "/proc/meminfo lacks MemTotal or MemAvailable");

    double whole = beacon_number(total->items[0]);
    double percent = figures_percent(whole - beacon_number(available->items[0]), whole);

    if (percent >= beacon_number(map_get(look->settings, "percent")))
        map_set(beacon_event(look, ""), "memusage", value_float(look->arena, percent));
    return true;
}

const struct beacon_kind beacon_memusage = {"memusage", BEACON_KEYS("percent"), check, look_at_memory};
