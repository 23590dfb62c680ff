/* The ps functions that describe processes. */
#include <unistd.h>

#include "common/value/strlist.h"
#include "modules/exec/ps/ps.h"
#include "system/proc/processes.h"
#include "system/proc/stats.h"

/* Columns of /proc/PID/stat, from the state on. */
enum {
    STAT_PARENT = 1,
    STAT_USER_TIME = 11,
    STAT_SYSTEM_TIME = 12,
    STAT_NICE = 16,
    STAT_THREADS = 17,
    STAT_START = 19,
    STAT_SIZE = 20,
    STAT_RESIDENT = 21,
    STAT_PROCESSOR = 36,
};

struct attribute {
    const char *name;
    struct value *(*read)(struct arena *arena, const struct running_process *process,
                          const struct attribute *self);
    size_t column;
    const char *source;
};

static struct value *read_pid(struct arena *arena, const struct running_process *process,
                              const struct attribute *self UNUSED)
{
    return value_int(arena, process->pid);
}

static struct value *read_name(struct arena *arena, const struct running_process *process,
                               const struct attribute *self UNUSED)
{
    return value_text(arena, process->name);
}

static struct value *read_command(struct arena *arena, const struct running_process *process,
                                  const struct attribute *self UNUSED)
{
    return value_copy(arena, process->command);
}

static struct value *read_user(struct arena *arena, const struct running_process *process,
                               const struct attribute *self UNUSED)
{
    return value_text(arena, processes_user(arena, process));
}

static struct value *read_column(struct arena *arena, const struct running_process *process,
                                 const struct attribute *self)
{
    return value_int(arena, proc_stats_number(process->stat, self->column));
}

static struct value *read_link(struct arena *arena, const struct running_process *process,
                               const struct attribute *self)
{
    const char *target = processes_link(arena, process->pid, self->name);

    return target ? value_text(arena, target) : value_null();
}

static struct value *read_ids(struct arena *arena, const struct running_process *process,
                              const struct attribute *self)
{
    enum {
        REAL_EFFECTIVE_SAVED = 3
    };
    struct value *ids = value_list(arena);

    for (size_t i = 0; i < REAL_EFFECTIVE_SAVED; i++)
        list_append(ids, value_int(arena, proc_stats_number(map_get(process->status, self->source), i)));
    return ids;
}

static const char *state_of(const struct running_process *process)
{
    static const char *const states[][2] = {{"R", "running"}, {"S", "sleeping"},     {"D", "disk-sleep"},
                                            {"T", "stopped"}, {"t", "tracing-stop"}, {"Z", "zombie"},
                                            {"X", "dead"},    {"I", "idle"},         {"P", "parked"}};

    for (size_t i = 0; i < COUNT_OF(states); i++) {
        if (str_is(strlist_at(process->stat, 0), states[i][0]))
            return states[i][1];
    }
    return "?";
}

static struct value *read_state(struct arena *arena, const struct running_process *process,
                                const struct attribute *self UNUSED)
{
    return value_text(arena, state_of(process));
}

static struct value *read_start(struct arena *arena, const struct running_process *process,
                                const struct attribute *self UNUSED)
{
    return value_float(arena,
                       (double)proc_stats_boot_time() + (double)proc_stats_number(process->stat, STAT_START) /
                                                            (double)sysconf(_SC_CLK_TCK));
}

static struct value *times_of(const struct running_process *process)
{
    return ps_in_seconds(PROC_STATS_NAMED(process->stat, STAT_USER_TIME, "user", "system", "children_user",
                                          "children_system"));
}

static struct value *memory_of(struct arena *arena, const struct running_process *process)
{
    struct value *memory = value_map(arena);

    map_set_int(memory, "rss", proc_stats_number(process->stat, STAT_RESIDENT) * getpagesize());
    map_set_int(memory, "vms", proc_stats_number(process->stat, STAT_SIZE));
    return memory;
}

/* psutil's tuples arrive as lists. */
static struct value *values_of(const struct value *map)
{
    return map_values(map->arena, map);
}

static struct value *read_times(struct arena *arena UNUSED, const struct running_process *process,
                                const struct attribute *self UNUSED)
{
    return values_of(times_of(process));
}

static struct value *read_memory(struct arena *arena, const struct running_process *process,
                                 const struct attribute *self UNUSED)
{
    return values_of(memory_of(arena, process));
}

static struct value *read_memory_share(struct arena *arena, const struct running_process *process,
                                       const struct attribute *self UNUSED)
{
    return value_float(arena, 100 * (double)proc_stats_number(process->stat, STAT_RESIDENT) /
                                  (double)sysconf(_SC_PHYS_PAGES));
}

static struct value *count_descriptors(struct arena *arena, const struct running_process *process,
                                       const struct attribute *self UNUSED)
{
    return value_int(arena, strlist_glob(arena, arena_printf(arena, "/proc/%d/fd/*", process->pid))->count);
}

static const struct attribute attributes[] = {
    {"cmdline", read_command},
    {"cpu_num", read_column, STAT_PROCESSOR},
    {"cpu_times", read_times},
    {"create_time", read_start},
    {"cwd", read_link},
    {"exe", read_link},
    {"gids", read_ids, .source = "Gid"},
    {"memory_info", read_memory},
    {"memory_percent", read_memory_share},
    {"name", read_name},
    {"nice", read_column, STAT_NICE},
    {"num_fds", count_descriptors},
    {"num_threads", read_column, STAT_THREADS},
    {"pid", read_pid},
    {"ppid", read_column, STAT_PARENT},
    {"status", read_state},
    {"uids", read_ids, .source = "Uid"},
    {"username", read_user},
};

/* Without names, every attribute. */
static struct value *describe(struct arena *arena, const struct running_process *process,
                              const struct value *names)
{
    struct value *info = value_map(arena);

    for (size_t i = 0; i < COUNT_OF(attributes); i++) {
        if (!names->count || strlist_has(names, attributes[i].name))
            map_set(info, attributes[i].name, attributes[i].read(arena, process, &attributes[i]));
    }
    return info;
}

struct value *ps_proc_info(struct call *call)
{
    const struct value *names = strlist_from(call->arena, call_names(call, "attrs"));
    int64_t pid = call_int(call, "pid");
    struct running_process process;

    if (pid != (pid_t)pid || !processes_read_one(call->arena, (pid_t)pid, &process, call->err))
        return call_fail(call, "there is no process %lld", (long long)pid);

    struct value *info = describe(call->arena, &process, names);
    const struct value *unknown = strlist_without(names, map_keys(call->arena, info));

    return unknown->count ? call_refuse(call, "Brine does not report a process's %s", strlist_at(unknown, 0))
                          : info;
}

struct value *ps_status(struct call *call)
{
    struct value *found = value_list(call->arena);
    struct running_processes all;

    if (!processes_read(call->arena, &all, call->err))
        return NULL;
    for (size_t i = 0; i < all.count; i++) {
        if (str_is(state_of(&all.items[i]), call_cstring(call, "status")))
            list_append(found, describe(call->arena, &all.items[i], STRLIST(call->arena, "pid", "name")));
    }
    return found;
}

static int64_t ticks_of(const struct running_process *process)
{
    return proc_stats_number(process->stat, STAT_USER_TIME) +
           proc_stats_number(process->stat, STAT_SYSTEM_TIME);
}

static struct value *top_row(struct arena *arena, const struct running_process *process)
{
    struct value *row = describe(arena, process, STRLIST(arena, "pid", "status", "create_time"));

    map_set(row, "cmd", process->command->count ? process->command : value_text(arena, process->name));
    map_set_text(row, "user", processes_user(arena, process));
    map_set(row, "cpu", times_of(process));
    map_set(row, "mem", memory_of(arena, process));
    return row;
}

struct value *ps_top(struct call *call)
{
    struct arena *arena = call->arena;
    struct value *ranking = value_list(arena);
    struct running_processes before;
    struct running_process now;
    struct error gone;

    if (!processes_read(arena, &before, call->err) || !ps_pause(call))
        return NULL;
    for (size_t i = 0; i < before.count; i++) {
        if (!processes_read_one(arena, before.items[i].pid, &now, &gone))
            continue;

        struct value *ranked = value_list(arena);

        list_append(ranked, value_int(arena, ticks_of(&before.items[i]) - ticks_of(&now)));
        list_append(ranked, value_int(arena, (int64_t)i));
        list_append(ranking, ranked);
        before.items[i] = now;
    }
    list_sort(ranking);

    struct value *rows = value_list(arena);

    for (size_t i = 0; i < ranking->count && (int64_t)i < call_int(call, "num_processes"); i++)
        list_append(rows, top_row(arena, &before.items[ranking->items[i]->items[1]->integer]));
    return rows;
}
