/* The execution module status: load, memory, uptime and the kernel's other counters. */
#include <sched.h>
#include <time.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/pattern/glob.h"
#include "common/pattern/regex.h"
#include "system/proc/logins.h"
#include "system/proc/mounts.h"
#include "system/proc/processes.h"
#include "system/proc/stats.h"
#include "system/tool.h"

enum {
    MINUTE = 60,
    HOUR = 60 * MINUTE,
    DAY = 24 * HOUR,
    MICROS = 1000000,
};

static struct value *status_loadavg(struct call *call)
{
    return proc_stats_loadavg(call->arena, call->err);
}

static struct value *status_cpustats(struct call *call)
{
    return proc_stats_cpustats(call->arena, call->err);
}

static struct value *status_meminfo(struct call *call)
{
    return proc_stats_meminfo(call->arena, call->err);
}

static struct value *status_vmstats(struct call *call)
{
    return proc_stats_vmstats(call->arena, call->err);
}

static struct value *status_time(struct call *call)
{
    return proc_stats_time(call->arena, time(NULL), call_cstring(call, "format"));
}

static struct value *status_uptime(struct call *call)
{
    struct value *uptime = value_map(call->arena);
    int64_t boot = proc_stats_boot_time();
    long long seconds = time(NULL) - boot;

    map_set_int(uptime, "seconds", seconds);
    map_set_text(uptime, "since_iso", clock_format_utc(call->arena, "%FT%T.", boot * MICROS));
    map_set_int(uptime, "since_t", boot);
    map_set_int(uptime, "days", seconds / DAY);
    map_set(uptime, "time",
            value_printf(call->arena, "%lld:%lld", seconds % DAY / HOUR, seconds % HOUR / MINUTE));
    map_set_int(uptime, "users", logins_list(call->arena)->count);
    return uptime;
}

static struct value *status_version(struct call *call)
{
    struct bytes text;

    return file_read(call->arena, "/proc/version", &text, call->err)
               ? value_string(call->arena, bytes_trim(text))
               : NULL;
}

static struct value *status_nproc(struct call *call)
{
    cpu_set_t allowed;

    return value_int(call->arena, sched_getaffinity(0, sizeof allowed, &allowed) == 0
                                      ? CPU_COUNT(&allowed)
                                      : sysconf(_SC_NPROCESSORS_ONLN));
}

static struct value *status_cpuinfo(struct call *call)
{
    struct value *info = value_map(call->arena);
    struct bytes rest;

    if (!file_read(call->arena, "/proc/cpuinfo", &rest, call->err))
        return NULL;
    for (struct bytes line, key, text; rest.len;) {
        bytes_cut(rest, BYTES("\n"), &line, &rest);
        if (!bytes_cut(line, BYTES(":"), &key, &text))
            continue;

        const char *name = str_trimmed(call->arena, key);
        const char *said = str_trimmed(call->arena, text);

        map_set(info, name,
                str_is(name, "flags") ? strlist_split(call->arena, said) : value_text(call->arena, said));
    }
    return info;
}

static struct value *status_diskstats(struct call *call)
{
    const struct value *rows = proc_stats_rows(call->arena, "/proc/diskstats", call->err);
    struct value *disks = value_map(call->arena);

    for (size_t i = 0; rows && i < rows->count; i++) {
        struct value *disk = PROC_STATS_NAMED(
            rows->items[i], 0, "major", "minor", "device", "reads_issued", "reads_merged", "sectors_read",
            "ms_spent_reading", "writes_completed", "writes_merged", "sectors_written", "ms_spent_writing",
            "io_in_progress", "ms_spent_in_io", "weighted_ms_spent_in_io");

        map_set_text(disk, "device", strlist_at(rows->items[i], 2));
        map_set(disks, strlist_at(rows->items[i], 2), disk);
    }
    return rows ? disks : NULL;
}

static struct value *status_netdev(struct call *call)
{
    enum {
        HEADINGS = 2
    };
    const struct value *rows = proc_stats_rows(call->arena, "/proc/net/dev", call->err);
    struct value *devices = value_map(call->arena);

    for (size_t i = HEADINGS; rows && i < rows->count; i++) {
        struct value *device =
            PROC_STATS_NAMED(rows->items[i], 0, "iface", "rx_bytes", "rx_packets", "rx_errs", "rx_drop",
                             "rx_fifo", "rx_frame", "rx_compressed", "rx_multicast", "tx_bytes", "tx_packets",
                             "tx_errs", "tx_drop", "tx_fifo", "tx_colls", "tx_carrier", "tx_compressed");

        map_set_text(device, "iface", strlist_at(rows->items[i], 0));
        map_set(devices, strlist_at(rows->items[i], 0), device);
    }
    return rows ? devices : NULL;
}

/* The file has pairs of lines: names, then numbers. */
static struct value *status_netstats(struct call *call)
{
    const struct value *rows = proc_stats_rows(call->arena, "/proc/net/netstat", call->err);
    struct value *groups = value_map(call->arena);

    for (size_t i = 0; rows && i + 1 < rows->count; i += 2) {
        const struct value *names = rows->items[i];

        for (size_t column = 1; column < names->count; column++)
            map_set_int(map_within(groups, strlist_at(names, 0)), strlist_at(names, column),
                        proc_stats_number(rows->items[i + 1], column));
    }
    return rows ? groups : NULL;
}

static void add_space(struct value *spaces, const char *path)
{
    struct statvfs space;

    if (statvfs(path, &space) == -1)
        return;
    map_set_int(map_within(spaces, path), "available", (int64_t)(space.f_bavail * space.f_frsize));
    map_set_int(map_within(spaces, path), "total", (int64_t)(space.f_blocks * space.f_frsize));
}

static struct value *status_diskusage(struct call *call)
{
    const struct value *given = call_value(call, "args");
    const struct value *wanted = given->count ? strlist_from(call->arena, given) : STRLIST(call->arena, "*");
    const struct value *mounts = mounts_list(call->arena, call->err);
    struct value *spaces = value_map(call->arena);

    for (size_t i = 0; mounts && i < wanted->count; i++) {
        if (*strlist_at(wanted, i) == '/')
            add_space(spaces, strlist_at(wanted, i));
        for (size_t at = 0; at < mounts->count; at++) {
            if (glob_matches(wanted->items[i]->text, map_get(mounts->items[at], "fstype")->text))
                add_space(spaces, map_cstring(mounts->items[at], "mountpoint"));
        }
    }
    return mounts ? spaces : NULL;
}

static struct value *status_procs(struct call *call)
{
    struct value *table = value_map(call->arena);
    struct running_processes all;

    if (!processes_read(call->arena, &all, call->err))
        return NULL;
    for (size_t i = 0; i < all.count; i++) {
        struct value *row = map_within(table, arena_printf(call->arena, "%d", all.items[i].pid));

        map_set_text(row, "user", processes_user(call->arena, &all.items[i]));
        map_set_text(row, "cmd", processes_command_line(call->arena, &all.items[i]));
    }
    return table;
}

static struct value *status_pid(struct call *call)
{
    struct regex *pattern = regex_compile(call->arena, call_bytes(call, "sig"), 0, call->err);
    struct value *pids = value_list(call->arena);
    struct running_processes all;

    if (!pattern || !processes_read(call->arena, &all, call->err))
        return NULL;
    for (size_t i = 0; i < all.count; i++) {
        if (all.items[i].pid != getpid() &&
            regex_test(pattern, bytes_of(processes_command_line(call->arena, &all.items[i])), REGEX_ANYWHERE))
            list_append(pids, value_printf(call->arena, "%d", all.items[i].pid));
    }
    return value_text(call->arena, strlist_join(pids, "\n"));
}

static struct value *status_w(struct call *call)
{
    static const char *const columns[] = {"user", "tty", "login", "idle", "jcpu", "pcpu"};
    /* Whether -f shows or hides the remote host depends on how procps was built. */
    struct value *lines = logins_list(call->arena)->count ? TOOL_LINES(call, "w") : value_list(call->arena);
    struct value *sessions = value_list(call->arena);

    for (size_t i = 2; lines && i < lines->count; i++) {
        bool has_host = strstr(strlist_at(lines, 1), "FROM");
        const struct value *words = strlist_split(call->arena, strlist_at(lines, i));
        struct value *session = value_map(call->arena);

        for (size_t column = 0; column < COUNT_OF(columns); column++)
            map_set_text(session, columns[column], strlist_at(words, column + (has_host && column > 1)));
        map_set_text(session, "what", str_skip_words(strlist_at(lines, i), COUNT_OF(columns) + has_host));
        list_append(sessions, session);
    }
    return lines ? sessions : NULL;
}

static struct value *status_all_status(struct call *call)
{
    static const char *const parts[] = {"cpuinfo", "cpustats", "diskstats", "diskusage", "loadavg", "meminfo",
                                        "netdev",  "netstats", "uptime",    "vmstats",   "w"};
    struct value *all = value_map(call->arena);

    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const struct value *part =
            call_other(call, arena_printf(call->arena, "status.%s", parts[i]), NULL, NULL);

        if (!part)
            return NULL;
        map_set(all, parts[i], part);
    }
    return all;
}

static const struct function functions[] = {
    {"all_status", status_all_status, NO_PARAMS, "Return most of this module's results at once."},
    {"cpuinfo", status_cpuinfo, NO_PARAMS, "Describe the last processor."},
    {"cpustats", status_cpustats, NO_PARAMS,
     "Return the counters of processor time, interrupts and processes."},
    {"diskstats", status_diskstats, NO_PARAMS, "Return each block device's counters."},
    {"diskusage", status_diskusage, PARAMS(VARARGS("args")),
     "Return the bytes in all and available, for paths or for globs of file system types."},
    {"loadavg", status_loadavg, NO_PARAMS, "Return the load averages."},
    {"meminfo", status_meminfo, NO_PARAMS, "Return /proc/meminfo."},
    {"netdev", status_netdev, NO_PARAMS, "Return each interface's counters."},
    {"netstats", status_netstats, NO_PARAMS, "Return the counters of TCP and IP."},
    {"nproc", status_nproc, NO_PARAMS, "Count the processors that can be used."},
    {"pid", status_pid, PARAMS(REQUIRED("sig", PARAM_STRING)),
     "Return the ids of the processes whose command line matches a regular expression, one a line."},
    {"procs", status_procs, NO_PARAMS, "Return each process's user and command line."},
    {"time", status_time, PARAMS(OPTIONAL("format", PARAM_CSTRING, "'" PROC_STATS_TIME_FORMAT "'")),
     "Return the local time."},
    {"uptime", status_uptime, NO_PARAMS, "Say since when the machine has been up."},
    {"version", status_version, NO_PARAMS, "Return the kernel's version line."},
    {"vmstats", status_vmstats, NO_PARAMS, "Return the counters of virtual memory."},
    {"w", status_w, NO_PARAMS, "List who is logged in, and what they run."},
    {0},
};

const struct module exec_status = {"status", functions};
