/* Reports figures about the machine at every look. */
#include <time.h>

#include "common/base/clock.h"
#include "common/value/print.h"
#include "modules/beacons/beacon.h"
#include "system/proc/figures.h"

static struct value *read_time(struct arena *arena, struct error *err UNUSED)
{
    return figures_time(arena, time(NULL), FIGURES_TIME_FORMAT);
}

static const struct source {
    const char *name;
    figures_reader *read;
} sources[] = {{"loadavg", figures_loadavg},
               {"cpustats", figures_cpustats},
               {"meminfo", figures_meminfo},
               {"vmstats", figures_vmstats},
               {"time", read_time}};

static bool check(struct arena *arena, const struct value *settings, struct error *err)
{
    const char *names[COUNT_OF(sources) + 1] = {0};

    for (size_t i = 0; i < COUNT_OF(sources); i++)
        names[i] = sources[i].name;

    const struct value *stray = map_other_key(settings, names);

    return !stray || error_set(err, "Brine's status beacon does not report %s", value_str(arena, stray));
}

/* `wanted` is a name or a list of names, where "all" stands for the whole. */
static struct value *select_fields(struct arena *arena, struct value *whole, const struct value *wanted)
{
    struct value *selected = value_map(arena);
    bool is_list = wanted->type == VALUE_LIST;

    for (size_t i = 0; i < (is_list ? wanted->count : 1); i++) {
        const struct value *name = is_list ? wanted->items[i] : wanted;

        if (value_is_text(name, "all"))
            return whole;
        if (!map_find(whole, name))
            return value_printf(arena, "Status beacon is incorrectly configured: %s",
                                value_repr(arena, name));
        map_put(selected, name, map_find(whole, name));
    }
    return selected;
}

static bool look_at_status(struct look *look)
{
    struct value *figures = value_map(look->arena);

    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        const struct value *wanted = map_get(look->settings, sources[i].name);

        if (!wanted && look->settings->count)
            continue;

        struct value *whole = sources[i].read(look->arena, look->err);

        if (!whole)
            return false;
        map_set(figures, sources[i].name, wanted ? select_fields(look->arena, whole, wanted) : whole);
    }
    map_set(beacon_event(look, clock_stamp(look->arena)), "data", figures);
    return true;
}

const struct beacon_kind beacon_status = {"status", NULL, check, look_at_status};
