/* The beacon status: reports the machine's load, memory and other metrics at every poll. */
#include <time.h>

#include "common/base/clock.h"
#include "common/value/print.h"
#include "modules/beacons/beacon.h"
#include "system/proc/stats.h"

static struct value *read_time(struct arena *arena, struct error *err UNUSED)
{
    return proc_stats_time(arena, time(NULL), PROC_STATS_TIME_FORMAT);
}

static const struct status_source {
    const char *name;
    proc_stats_reader *read;
} sources[] = {{"loadavg", proc_stats_loadavg},
               {"cpustats", proc_stats_cpustats},
               {"meminfo", proc_stats_meminfo},
               {"vmstats", proc_stats_vmstats},
               {"time", read_time}};

static bool check(struct arena *arena, const struct value *settings, struct error *err)
{
    const char *names[COUNT_OF(sources) + 1] = {0};

    for (size_t i = 0; i < COUNT_OF(sources); i++)
        names[i] = sources[i].name;

    const struct value *stray = map_other_key(settings, names);

    return !stray || error_set(err, "Brine's status beacon does not report %s", value_str(arena, stray));
}

/* `wanted` names one field or several. "all" selects every field. */
static struct value *select_fields(struct arena *arena, struct value *whole, const struct value *wanted)
{
    struct value *selected = value_map(arena);
    bool is_list = wanted->type == VALUE_LIST;

    for (size_t i = 0; i < (is_list ? wanted->count : 1); i++) {
        const struct value *name = is_list ? wanted->items[i] : wanted;

        if (value_is_text(name, "all"))
            return whole;
        if (!map_find(whole, name))
            return value_printf(arena, "The status beacon's settings are wrong: %s", value_repr(arena, name));
        map_put(selected, name, map_find(whole, name));
    }
    return selected;
}

static bool poll_status(struct beacon_poll *poll)
{
    struct value *proc_stats = value_map(poll->arena);

    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        const struct value *wanted = map_get(poll->settings, sources[i].name);

        if (!wanted && poll->settings->count)
            continue;

        struct value *whole = sources[i].read(poll->arena, poll->err);

        if (!whole)
            return false;
        map_set(proc_stats, sources[i].name, wanted ? select_fields(poll->arena, whole, wanted) : whole);
    }
    map_set(beacon_event(poll, clock_stamp(poll->arena)), "data", proc_stats);
    return true;
}

const struct beacon_type beacon_status = {"status", NULL, check, poll_status};
