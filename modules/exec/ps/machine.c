/* The ps functions about the whole machine: processors, memory, disks and traffic. */
#include <unistd.h>

#include "common/base/file.h"
#include "common/value/strlist.h"
#include "modules/exec/ps/ps.h"
#include "system/proc/mounts.h"
#include "system/proc/stats.h"

enum {
    KIBIBYTE = 1024,
    SECTOR = 512,
};

bool ps_pause(struct call *call)
{
    struct value *args = value_list(call->arena);

    list_append(args, call_value(call, "interval"));
    return call_other(call, "test.sleep", args, NULL);
}

struct value *ps_in_seconds(struct value *ticks)
{
    for (size_t i = 0; i < ticks->count; i++)
        ticks->entries[i].value = value_float(ticks->arena, (double)ticks->entries[i].value->integer /
                                                                (double)sysconf(_SC_CLK_TCK));
    return ticks;
}

/* A list: of each processor's times, or of their sum alone. */
static struct value *read_times(struct call *call)
{
    const struct value *table = proc_stats_table(call->arena, "/proc/stat", call->err);
    struct value *times = value_list(call->arena);

    for (size_t i = 0; table && i < table->count; i++) {
        if (str_starts(map_key_text(table, i), "cpu") &&
            str_is(map_key_text(table, i), "cpu") != call_bool(call, "per_cpu"))
            list_append(times, ps_in_seconds(PROC_STATS_NAMED(table->entries[i].value, 0, "user", "nice",
                                                              "system", "idle", "iowait", "irq", "softirq",
                                                              "steal", "guest", "guest_nice")));
    }
    return table && !times->count ? call_fail(call, "/proc/stat lists no processor") : table ? times : NULL;
}

struct value *ps_cpu_times(struct call *call)
{
    struct value *times = read_times(call);

    return !times || call_bool(call, "per_cpu") ? times : times->items[0];
}

/* A guest's time is in `user` and `nice` already. */
static double percent_busy(const struct value *before, const struct value *after)
{
    double busy = 0;
    double all = 0;

    for (size_t i = 0; i < before->count && !str_is(map_key_text(before, i), "guest"); i++) {
        double spent = after->entries[i].value->real - before->entries[i].value->real;

        all += spent;
        if (!str_is(map_key_text(before, i), "idle") && !str_is(map_key_text(before, i), "iowait"))
            busy += spent;
    }
    return proc_stats_percent(busy, all);
}

struct value *ps_cpu_percent(struct call *call)
{
    const struct value *before = read_times(call);
    struct value *after = before && ps_pause(call) ? read_times(call) : NULL;

    if (!after)
        return NULL;
    if (after->count != before->count)
        return call_fail(call, "a processor came or went meanwhile");
    for (size_t i = 0; i < after->count; i++)
        after->items[i] = value_float(call->arena, percent_busy(before->items[i], after->items[i]));
    return call_bool(call, "per_cpu") ? after : after->items[0];
}

static int64_t memory_bytes(const struct value *table, const char *name)
{
    return proc_stats_number(map_get(table, name), 0) * KIBIBYTE;
}

static struct value *usage_of(struct arena *arena, int64_t total, int64_t used, int64_t free)
{
    struct value *usage = value_map(arena);

    map_set_int(usage, "total", total);
    map_set_int(usage, "used", used);
    map_set_int(usage, "free", free);
    map_set(usage, "percent", value_float(arena, proc_stats_percent((double)used, (double)total)));
    return usage;
}

struct value *ps_virtual_memory(struct call *call)
{
    static const char *const kinds[][2] = {{"available", "MemAvailable"}, {"active", "Active"},
                                           {"inactive", "Inactive"},      {"buffers", "Buffers"},
                                           {"shared", "Shmem"},           {"slab", "Slab"}};
    const struct value *table = proc_stats_table(call->arena, "/proc/meminfo", call->err);
    int64_t total = memory_bytes(table, "MemTotal");
    struct value *memory = usage_of(call->arena, total, total - memory_bytes(table, "MemAvailable"),
                                    memory_bytes(table, "MemFree"));

    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        map_set_int(memory, kinds[i][0], memory_bytes(table, kinds[i][1]));
    map_set_int(memory, "cached", memory_bytes(table, "Cached") + memory_bytes(table, "SReclaimable"));
    return table ? memory : NULL;
}

struct value *ps_swap_memory(struct call *call)
{
    const struct value *table = proc_stats_table(call->arena, "/proc/meminfo", call->err);
    const struct value *pages = table ? proc_stats_table(call->arena, "/proc/vmstat", call->err) : NULL;
    int64_t total = memory_bytes(table, "SwapTotal");
    int64_t free = memory_bytes(table, "SwapFree");
    struct value *swap = usage_of(call->arena, total, total - free, free);

    map_set_int(swap, "sin", proc_stats_number(map_get(pages, "pswpin"), 0) * getpagesize());
    map_set_int(swap, "sout", proc_stats_number(map_get(pages, "pswpout"), 0) * getpagesize());
    return pages ? swap : NULL;
}

static struct value *space_at(struct call *call, const char *path)
{
    struct statvfs space;

    if (statvfs(path, &space) == -1) {
        error_format_errno(call->err, "cannot measure %s", path);
        return NULL;
    }

    struct value *usage = usage_of(call->arena, (int64_t)(space.f_blocks * space.f_frsize),
                                   (int64_t)((space.f_blocks - space.f_bfree) * space.f_frsize),
                                   (int64_t)(space.f_bavail * space.f_frsize));

    map_set(usage, "percent", value_float(call->arena, mounts_percent_used(&space)));
    return usage;
}

struct value *ps_disk_usage(struct call *call)
{
    return space_at(call, call_cstring(call, "path"));
}

/* File systems without a device are marked "nodev", though ZFS has disks beneath it. */
static bool is_on_disk(const struct value *kinds, const struct value *type)
{
    for (size_t i = 0; i < kinds->count; i++) {
        if (value_is_text(type, strlist_at(kinds->items[i], 0)))
            return true;
    }
    return value_is_text(type, "zfs");
}

struct value *ps_disk_partitions(struct call *call)
{
    const struct value *kinds = proc_stats_rows(call->arena, "/proc/filesystems", call->err);
    const struct value *mounts = kinds ? mounts_list(call->arena, call->err) : NULL;
    struct value *partitions = value_list(call->arena);

    for (size_t i = 0; mounts && i < mounts->count; i++) {
        if (call_bool(call, "all") || is_on_disk(kinds, map_get(mounts->items[i], "fstype")))
            list_append(partitions, mounts->items[i]);
    }
    return mounts ? partitions : NULL;
}

struct value *ps_disk_partition_usage(struct call *call)
{
    struct value *partitions = ps_disk_partitions(call);

    for (size_t i = 0; partitions && i < partitions->count; i++) {
        const struct value *usage = space_at(call, map_cstring(partitions->items[i], "mountpoint"));

        if (!usage)
            return NULL;
        map_update(partitions->items[i], usage);
    }
    return partitions;
}

/* The counters of the device that is named, or else the sums of all. */
static struct value *one_or_sum(struct arena *arena, const struct value *devices, const char *name)
{
    struct value *sums = value_map(arena);

    if (name && *name)
        return map_get(devices, name) ? map_get(devices, name) : value_bool(false);
    for (size_t i = 0; i < devices->count; i++) {
        const struct value *counts = devices->entries[i].value;

        for (size_t at = 0; at < counts->count; at++) {
            const struct value *sum = map_get(sums, map_key_text(counts, at));

            map_set_int(sums, map_key_text(counts, at),
                        (sum ? sum->integer : 0) + counts->entries[at].value->integer);
        }
    }
    return sums;
}

struct value *ps_network_io_counters(struct call *call)
{
    const struct value *interfaces = proc_stats_traffic(call->arena, call->err);

    return interfaces ? one_or_sum(call->arena, interfaces, call_cstring(call, "interface")) : NULL;
}

/* A disk's counters include its partitions', so only whole disks are summed. */
struct value *ps_disk_io_counters(struct call *call)
{
    enum {
        NAME = 2,
        FIRST_COUNTER = 3,
        BUSY_TIME = 12
    };
    const struct value *rows = proc_stats_rows(call->arena, "/proc/diskstats", call->err);
    struct value *disks = value_map(call->arena);

    for (size_t i = 0; rows && i < rows->count; i++) {
        const char *name = strlist_at(rows->items[i], NAME);
        struct value *counts =
            PROC_STATS_NAMED(rows->items[i], FIRST_COUNTER, "read_count", "read_merged_count", "read_bytes",
                             "read_time", "write_count", "write_merged_count", "write_bytes", "write_time");

        map_get(counts, "read_bytes")->integer *= SECTOR;
        map_get(counts, "write_bytes")->integer *= SECTOR;
        map_set_int(counts, "busy_time", proc_stats_number(rows->items[i], BUSY_TIME));
        if (call_given(call, "device") || file_exists(path_join(call->arena, "/sys/block", name)))
            map_set(disks, name, counts);
    }
    return rows ? one_or_sum(call->arena, disks, call_cstring(call, "device")) : NULL;
}
