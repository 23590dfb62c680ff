/*
 * The beacon network_info. Fires while one of an interface's counters equals, or with `type: greater`
 * exceeds, a given number.
 */
#include <math.h>

#include "common/value/print.h"
#include "modules/beacons/beacon.h"
#include "system/proc/stats.h"

static const char *const counters[] = {"bytes_sent", "bytes_recv", "packets_sent", "packets_recv",
                                       "errin",      "errout",     "dropin",       "dropout"};

static bool check(struct arena *arena, const struct value *settings, struct error *err)
{
    const char *keys[COUNT_OF(counters) + 2] = {"type"};
    const struct value *interfaces = map_get(settings, "interfaces");

    for (size_t i = 0; i < COUNT_OF(counters); i++)
        keys[i + 1] = counters[i];
    if (!beacon_check_table(arena, settings, "interfaces", keys, err))
        return false;
    for (size_t i = 0; i < interfaces->count; i++) {
        for (size_t at = 0; at < COUNT_OF(counters); at++) {
            const struct value *limit = map_get(interfaces->entries[i].value, counters[at]);

            if (limit && isnan(beacon_number(limit)))
                return error_set(err, "%s must be a number, not %s", counters[at], value_repr(arena, limit));
        }
    }
    return true;
}

static void compare(struct beacon_poll *poll, const struct entry *interface, const struct value *counts)
{
    bool greater = value_is_text(map_get(interface->value, "type"), "greater");
    bool fires = false;

    for (size_t i = 0; i < COUNT_OF(counters); i++) {
        int64_t count = map_get(counts, counters[i])->integer;
        double limit = beacon_number(map_get(interface->value, counters[i]));

        fires |= greater ? (double)count > limit : (double)count == limit;
    }
    if (!fires)
        return;

    struct value *data = beacon_event(poll, "");

    map_set(data, "interface", interface->key);
    map_set(data, "network_info", counts);
}

static bool poll_interfaces(struct beacon_poll *poll)
{
    const struct value *interfaces = map_get(poll->settings, "interfaces");
    const struct value *table = proc_stats_traffic(poll->arena, poll->err);

    for (size_t i = 0; i < interfaces->count; i++) {
        const struct value *row = map_find(table, interfaces->entries[i].key);

        if (row)
            compare(poll, &interfaces->entries[i], row);
    }
    return table;
}

const struct beacon_type beacon_network_info = {"network_info", BEACON_KEYS("interfaces"), check,
                                                poll_interfaces};
