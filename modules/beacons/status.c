/* Reports figures about the machine at every look. */
#include <stdlib.h>
#include <time.h>

#include "common/base/clock.h"
#include "common/value/print.h"
#include "modules/beacons/beacon.h"

static struct value *read_loadavg(struct look *look)
{
    static const char *const names[] = {"1-min", "5-min", "15-min"};
    struct value *averages = value_map(look->arena);
    double loads[COUNT_OF(names)];
    int count = getloadavg(loads, COUNT_OF(names));

    for (int i = 0; i < count && i < (int)COUNT_OF(names); i++)
        map_set(averages, names[i], value_float(look->arena, loads[i]));
    return averages;
}

static struct value *number_in(const struct value *words, size_t position)
{
    return value_from_digits(words->arena, words->items[position]->text);
}

static struct value *cpu_times(const struct value *words)
{
    static const char *const names[] = {"user",   "nice", "system",  "idle",
                                        "iowait", "irq",  "softirq", "steal"};
    struct value *times = value_map(words->arena);

    for (size_t i = 0; i < COUNT_OF(names) && i < words->count; i++)
        map_set(times, names[i], number_in(words, i));
    return times;
}

static struct value *total_and_parts(const struct value *words, const char *name)
{
    struct value *counts = value_map(words->arena);
    struct value *parts = value_list(words->arena);

    for (size_t i = 1; i < words->count; i++)
        list_append(parts, number_in(words, i));
    map_set(counts, "total", number_in(words, 0));
    map_set(counts, name, parts);
    return counts;
}

static struct value *counter_line(const struct entry *line)
{
    if (value_is_text(line->key, "cpu"))
        return cpu_times(line->value);
    if (value_is_text(line->key, "intr"))
        return total_and_parts(line->value, "irqs");
    if (value_is_text(line->key, "softirq"))
        return total_and_parts(line->value, "softirqs");
    return number_in(line->value, 0);
}

static struct value *memory_line(const struct entry *line)
{
    struct value *amount = value_map(line->value->arena);

    map_set(amount, "value", line->value->items[0]);
    if (line->value->count > 1)
        map_set(amount, "unit", line->value->items[1]);
    return amount;
}

static struct value *read_lines(struct look *look, const char *path,
                                struct value *(*convert)(const struct entry *line))
{
    struct value *table = beacon_read_table(look, path);

    for (size_t i = 0; table && i < table->count; i++)
        table->entries[i].value = convert(&table->entries[i]);
    return table;
}

static struct value *read_cpustats(struct look *look)
{
    return read_lines(look, "/proc/stat", counter_line);
}

static struct value *read_meminfo(struct look *look)
{
    return read_lines(look, "/proc/meminfo", memory_line);
}

static struct value *read_vmstats(struct look *look)
{
    return read_lines(look, "/proc/vmstat", counter_line);
}

static struct value *read_time(struct look *look)
{
    time_t now = time(NULL);
    struct tm parts;
    char text[64];

    strftime(text, sizeof text, "%A, %d. %B %Y %I:%M%p", localtime_r(&now, &parts));
    return value_text(look->arena, text);
}

static const struct source {
    const char *name;
    struct value *(*read)(struct look *look);
} sources[] = {{"loadavg", read_loadavg},
               {"cpustats", read_cpustats},
               {"meminfo", read_meminfo},
               {"vmstats", read_vmstats},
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

        struct value *whole = sources[i].read(look);

        if (!whole)
            return false;
        map_set(figures, sources[i].name, wanted ? select_fields(look->arena, whole, wanted) : whole);
    }
    map_set(beacon_event(look, clock_stamp(look->arena)), "data", figures);
    return true;
}

const struct beacon_kind beacon_status = {"status", NULL, check, look_at_status};
