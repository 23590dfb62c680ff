/*
 * The beacon load: fires while a load average is outside its range, or with onchangeonly when it leaves it.
 */
#include <math.h>
#include <stdlib.h>

#include "modules/beacons/beacon.h"

enum {
    SPANS = 3,
};

static const char *const spans[] = {"1m", "5m", "15m", NULL};

static bool check(struct arena *arena UNUSED, const struct value *settings, struct error *err)
{
    const struct value *averages = map_get(settings, "averages");

    if (!value_is(averages, VALUE_MAP) || !averages->count || map_other_key(averages, spans))
        return error_set(err, "it needs averages, as a map of 1m, 5m or 15m");
    for (size_t i = 0; i < averages->count; i++) {
        const struct value *range = averages->entries[i].value;

        if (range->type != VALUE_LIST || range->count != 2 || isnan(beacon_number(range->items[0])) ||
            isnan(beacon_number(range->items[1])))
            return error_set(err, "each average must be a list of two numbers, the least and the most");
    }
    return true;
}

/* -1 below the range, 1 above it. */
static int side_of(const struct value *range, double load)
{
    return range ? (load > beacon_number(range->items[1])) - (load < beacon_number(range->items[0])) : 0;
}

static bool poll_load(struct beacon_poll *poll)
{
    bool on_change = value_truthy(map_get(poll->settings, "onchangeonly"));
    bool silent = on_change && !poll->memory->count && !beacon_unless_off(poll->settings, "emitatstartup");
    bool fires = false;
    double loads[SPANS];

    if (getloadavg(loads, SPANS) != SPANS)
        return error_set(poll->err, "cannot read the load averages");
    for (size_t i = 0; i < SPANS; i++) {
        int side = side_of(map_get(map_get(poll->settings, "averages"), spans[i]), loads[i]);

        fires |= side && (!on_change || side != (int)value_whole(map_get(poll->memory, spans[i]), 0));
        map_set_int(poll->memory, spans[i], side);
    }
    if (!fires || silent)
        return true;

    struct value *data = beacon_event(poll, "");

    for (size_t i = 0; i < SPANS; i++)
        map_set(data, spans[i], value_float(poll->arena, loads[i]));
    return true;
}

const struct beacon_type beacon_load = {"load", BEACON_KEYS("averages", "onchangeonly", "emitatstartup"),
                                        check, poll_load};
