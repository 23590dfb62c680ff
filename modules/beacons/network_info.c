/* Fires while one of an interface's counters equals, or with `type: greater` exceeds, a given number. */
#include <math.h>
#include <stdlib.h>

#include "common/value/print.h"
#include "modules/beacons/beacon.h"

enum {
    COLUMNS = 16,
};

static const struct counter {
    const char *name;
    size_t column; /* in /proc/net/dev */
} counters[] = {{"bytes_sent", 8}, {"bytes_recv", 0}, {"packets_sent", 9}, {"packets_recv", 1},
                {"errin", 2},      {"errout", 10},    {"dropin", 3},       {"dropout", 11}};

static bool check(struct arena *arena, const struct value *settings, struct error *err)
{
    const char *keys[COUNT_OF(counters) + 2] = {"type"};
    const struct value *interfaces = map_get(settings, "interfaces");

    for (size_t i = 0; i < COUNT_OF(counters); i++)
        keys[i + 1] = counters[i].name;
    if (!beacon_check_table(arena, settings, "interfaces", keys, err))
        return false;
    for (size_t i = 0; i < interfaces->count; i++) {
        for (size_t at = 0; at < COUNT_OF(counters); at++) {
            const struct value *limit = map_get(interfaces->entries[i].value, counters[at].name);

            if (limit && isnan(beacon_number(limit)))
                return error_set(err, "%s must be a number, not %s", counters[at].name,
                                 value_repr(arena, limit));
        }
    }
    return true;
}

static void compare(struct look *look, const struct entry *interface, const struct value *row)
{
    bool greater = value_is_text(map_get(interface->value, "type"), "greater");
    struct value *counts = value_map(look->arena);
    bool fires = false;

    for (size_t i = 0; i < COUNT_OF(counters); i++) {
        int64_t count = strtoll(value_cstring(row->items[counters[i].column]), NULL, 10);
        double limit = beacon_number(map_get(interface->value, counters[i].name));

        map_set_int(counts, counters[i].name, count);
        fires |= greater ? (double)count > limit : (double)count == limit;
    }
    if (!fires)
        return;

    struct value *data = beacon_event(look, "");

    map_set(data, "interface", interface->key);
    map_set(data, "network_info", counts);
}

static bool look_at_interfaces(struct look *look)
{
    const struct value *interfaces = map_get(look->settings, "interfaces");
    const struct value *table = beacon_read_table(look, "/proc/net/dev");

    for (size_t i = 0; i < interfaces->count; i++) {
        const struct value *row = map_find(table, interfaces->entries[i].key);

        if (row && row->count >= COLUMNS)
            compare(look, &interfaces->entries[i], row);
    }
    return table;
}

const struct beacon_kind beacon_network_info = {"network_info", BEACON_KEYS("interfaces"), check,
                                                look_at_interfaces};
