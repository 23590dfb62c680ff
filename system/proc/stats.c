#include "system/proc/stats.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "common/base/file.h"
#include "common/value/strlist.h"

struct value *proc_stats_rows(struct arena *arena, const char *path, struct error *err)
{
    struct bytes content;

    if (!file_read(arena, path, &content, err))
        return NULL;

    struct value *rows = strlist_split_at(arena, content.data, "\n");

    for (size_t i = 0; i < rows->count; i++)
        rows->items[i] = strlist_split_at(arena, strlist_at(rows, i), " \t:");
    return rows;
}

struct value *proc_stats_table(struct arena *arena, const char *path, struct error *err)
{
    const struct value *rows = proc_stats_rows(arena, path, err);
    struct value *table = value_map(arena);

    for (size_t i = 0; rows && i < rows->count; i++) {
        if (rows->items[i]->count < 2)
            continue;
        map_put(table, rows->items[i]->items[0], rows->items[i]);
        list_remove(rows->items[i], 0);
    }
    return rows ? table : NULL;
}

int64_t proc_stats_number(const struct value *row, size_t position)
{
    return row ? strtoll(strlist_at(row, position), NULL, 10) : 0;
}

struct value *proc_stats_named(const struct value *row, size_t first, const char *const *names)
{
    struct value *named = value_map(row->arena);

    for (size_t i = 0; names[i]; i++)
        map_set_int(named, names[i], proc_stats_number(row, first + i));
    return named;
}

struct value *proc_stats_loadavg(struct arena *arena, struct error *err)
{
    static const char *const names[] = {"1-min", "5-min", "15-min"};
    struct value *averages = value_map(arena);
    double loads[COUNT_OF(names)];

    if (getloadavg(loads, COUNT_OF(names)) != COUNT_OF(names)) {
        error_format(err, "the kernel gives no load averages");
        return NULL;
    }
    for (size_t i = 0; i < COUNT_OF(names); i++)
        map_set(averages, names[i], value_float(arena, loads[i]));
    return averages;
}

static struct value *total_and_parts(const struct value *row, const char *name)
{
    struct value *counts = PROC_STATS_NAMED(row, 0, "total");
    struct value *parts = list_within(counts, name);

    for (size_t i = 1; i < row->count; i++)
        list_append(parts, value_int(row->arena, proc_stats_number(row, i)));
    return counts;
}

static struct value *counter_line(const struct entry *line)
{
    if (value_is_text(line->key, "cpu"))
        return PROC_STATS_NAMED(line->value, 0, "user", "nice", "system", "idle", "iowait", "irq", "softirq",
                                "steal");
    if (value_is_text(line->key, "intr"))
        return total_and_parts(line->value, "irqs");
    if (value_is_text(line->key, "softirq"))
        return total_and_parts(line->value, "softirqs");
    return value_int(line->value->arena, proc_stats_number(line->value, 0));
}

static struct value *memory_line(const struct entry *line)
{
    struct value *amount = value_map(line->value->arena);

    map_set(amount, "value", line->value->items[0]);
    if (line->value->count > 1)
        map_set(amount, "unit", line->value->items[1]);
    return amount;
}

static struct value *traffic_line(const struct entry *line)
{
    enum {
        FIRST_SENT = 8
    };
    struct value *counts = PROC_STATS_NAMED(line->value, 0, "bytes_recv", "packets_recv", "errin", "dropin");

    map_update(counts,
               PROC_STATS_NAMED(line->value, FIRST_SENT, "bytes_sent", "packets_sent", "errout", "dropout"));
    return counts;
}

static struct value *converted(struct value *table, struct value *(*convert)(const struct entry *line))
{
    for (size_t i = 0; table && i < table->count; i++)
        table->entries[i].value = convert(&table->entries[i]);
    return table;
}

struct value *proc_stats_cpustats(struct arena *arena, struct error *err)
{
    return converted(proc_stats_table(arena, "/proc/stat", err), counter_line);
}

struct value *proc_stats_meminfo(struct arena *arena, struct error *err)
{
    return converted(proc_stats_table(arena, "/proc/meminfo", err), memory_line);
}

struct value *proc_stats_vmstats(struct arena *arena, struct error *err)
{
    return converted(proc_stats_table(arena, "/proc/vmstat", err), counter_line);
}

struct value *proc_stats_traffic(struct arena *arena, struct error *err)
{
    struct value *table = proc_stats_table(arena, "/proc/net/dev", err);

    if (table) {
        map_remove(table, "Inter-|"); /* the two lines of headings */
        map_remove(table, "face");
    }
    return converted(table, traffic_line);
}

struct value *proc_stats_time(struct arena *arena, int64_t seconds, const char *format)
{
    time_t instant = seconds;
    struct tm parts;
    char text[1024];

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    size_t length = strftime(text, sizeof text, format, localtime_r(&instant, &parts));
#pragma GCC diagnostic pop

    return value_string(arena, (struct bytes){text, length});
}

int64_t proc_stats_boot_time(void)
{
    struct timespec now;
    struct timespec up;

    clock_gettime(CLOCK_REALTIME, &now);
    clock_gettime(CLOCK_BOOTTIME, &up);
    return now.tv_sec - up.tv_sec - (now.tv_nsec < up.tv_nsec);
}

double proc_stats_percent(double part, double whole)
{
    return whole > 0 ? round(1000 * part / whole) / 10 : 0;
}
