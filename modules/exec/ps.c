/* The execution module ps: processes, and what they use. */
#include "modules/exec/ps/ps.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "common/pattern/regex.h"
#include "common/value/strlist.h"
#include "system/proc/logins.h"
#include "system/proc/processes.h"
#include "system/proc/stats.h"

static struct value *ps_get_pid_list(struct call *call)
{
    struct value *pids = value_list(call->arena);
    struct running_processes all;

    if (!processes_read(call->arena, &all, call->err))
        return NULL;
    for (size_t i = 0; i < all.count; i++)
        list_append(pids, value_int(call->arena, all.items[i].pid));
    return pids;
}

/* Never this process, whose own command line may hold the pattern. */
static struct value *matching_pids(struct call *call, bool is_regex)
{
    struct arena *arena = call->arena;
    const char *wanted = call_cstring(call, "pattern");
    const char *user = call_cstring(call, "user");
    struct regex *regex = is_regex ? regex_compile(arena, bytes_of(wanted), 0, call->err) : NULL;
    struct value *pids = value_list(arena);
    struct running_processes all;

    if ((is_regex && !regex) || !processes_read(arena, &all, call->err))
        return NULL;
    for (size_t i = 0; i < all.count; i++) {
        const struct running_process *process = &all.items[i];
        const char *text = call_bool(call, "full") ? strlist_join(process->command, " ") : process->name;
        bool matches =
            regex ? regex_test(regex, bytes_of(text), REGEX_ANYWHERE) : strstr(text, wanted) != NULL;

        if (matches && process->pid != getpid() && (!user || str_is(user, processes_user(arena, process))))
            list_append(pids, value_int(arena, process->pid));
    }
    return pids;
}

static struct value *ps_pgrep(struct call *call)
{
    struct value *pids = matching_pids(call, call_bool(call, "pattern_is_regex"));

    return !pids || pids->count ? pids : value_null();
}

/* True, or False if it has gone. To kill(), 0 and less would mean whole groups. */
static struct value *send_signal(struct call *call, int64_t pid)
{
    int64_t number = call_int(call, "signal");

    if (pid <= 0 || pid != (pid_t)pid)
        return call_refuse(call, "%lld is not the id of a process", (long long)pid);
    if (number < 0 || number >= NSIG)
        return call_refuse(call, "there is no signal %lld", (long long)number);

    bool sent = kill((pid_t)pid, (int)number) == 0;

    if (sent || errno == ESRCH)
        return value_bool(sent);
    error_format_errno(call->err, "cannot signal the process %lld", (long long)pid);
    return NULL;
}

static struct value *ps_kill_pid(struct call *call)
{
    return send_signal(call, call_int(call, "pid"));
}

static struct value *ps_pkill(struct call *call)
{
    if (!call_bytes(call, "pattern").len && !call_given(call, "user"))
        return call_refuse(call, "an empty pattern would match every process");

    const struct value *pids = matching_pids(call, false);
    struct value *result = value_map(call->arena);

    for (size_t i = 0; pids && i < pids->count; i++) {
        const struct value *sent = send_signal(call, pids->items[i]->integer);

        if (!sent)
            return NULL;
        if (sent->boolean)
            list_append(list_within(result, "killed"), pids->items[i]);
    }
    return !pids ? NULL : result->count ? result : value_null();
}

static struct value *ps_boot_time(struct call *call)
{
    const char *format = call_cstring(call, "time_format");

    return format ? proc_stats_time(call->arena, proc_stats_boot_time(), format)
                  : value_int(call->arena, proc_stats_boot_time());
}

static struct value *ps_num_cpus(struct call *call)
{
    return value_int(call->arena, sysconf(_SC_NPROCESSORS_ONLN));
}

static struct value *ps_total_physical_memory(struct call *call)
{
    return map_get(ps_virtual_memory(call), "total");
}

static struct value *ps_get_users(struct call *call)
{
    return logins_list(call->arena);
}

#define PID REQUIRED("pid", PARAM_INT)
#define SIGNAL OPTIONAL("signal", PARAM_INT, "15")
#define PATTERN REQUIRED("pattern", PARAM_CSTRING), OPTIONAL("user", PARAM_CSTRING, "None")
#define FULL OPTIONAL("full", PARAM_BOOL, "False")
#define PER_CPU OPTIONAL("per_cpu", PARAM_BOOL, "False")
#define ALL OPTIONAL("all", PARAM_BOOL, "False")

static const struct function functions[] = {
    {"boot_time", ps_boot_time, PARAMS(OPTIONAL("time_format", PARAM_CSTRING, "None")),
     "Say when the machine started."},
    {"cpu_percent", ps_cpu_percent, PARAMS(OPTIONAL("interval", PARAM_NUMBER, "0.1"), PER_CPU),
     "Measure how busy the processors are."},
    {"cpu_times", ps_cpu_times, PARAMS(PER_CPU),
     "Return the seconds that the processors have spent in each way."},
    {"disk_io_counters", ps_disk_io_counters, PARAMS(OPTIONAL("device", PARAM_CSTRING, "None")),
     "Count the reads and writes of one disk, or of all."},
    {"disk_partition_usage", ps_disk_partition_usage, PARAMS(ALL),
     "List the mounted disks, with how full they are."},
    {"disk_partitions", ps_disk_partitions, PARAMS(ALL), "List the mounted disks, or all file systems."},
    {"disk_usage", ps_disk_usage, PARAMS(REQUIRED("path", PARAM_CSTRING)),
     "Say how full a path's file system is, in bytes."},
    {"get_pid_list", ps_get_pid_list, NO_PARAMS, "List the ids of all processes."},
    {"get_users", ps_get_users, NO_PARAMS, "List who is logged in."},
    {"kill_pid", ps_kill_pid, PARAMS(PID, SIGNAL), "Send a signal to a process. False if there is none."},
    {"network_io_counters", ps_network_io_counters, PARAMS(OPTIONAL("interface", PARAM_CSTRING, "None")),
     "Count the traffic of one interface, or of all."},
    {"num_cpus", ps_num_cpus, NO_PARAMS, "Count the processors."},
    {"pgrep", ps_pgrep, PARAMS(PATTERN, FULL, OPTIONAL("pattern_is_regex", PARAM_BOOL, "False")),
     "List the processes whose name, or with full whose command line, holds the pattern."},
    {"pkill", ps_pkill, PARAMS(PATTERN, SIGNAL, FULL),
     "Send a signal to the processes that pgrep would list."},
    {"proc_info", ps_proc_info, PARAMS(PID, OPTIONAL("attrs", PARAM_ANY, "None")), "Describe a process."},
    {"status", ps_status, PARAMS(REQUIRED("status", PARAM_CSTRING)),
     "List the processes in a state, such as running or zombie."},
    {"swap_memory", ps_swap_memory, NO_PARAMS, "Say how much swap is used, in bytes."},
    {"top", ps_top,
     PARAMS(OPTIONAL("num_processes", PARAM_INT, "5"), OPTIONAL("interval", PARAM_NUMBER, "3")),
     "List the processes that use the most processor time during the interval."},
    {"total_physical_memory", ps_total_physical_memory, NO_PARAMS, "Return the bytes of memory."},
    {"virtual_memory", ps_virtual_memory, NO_PARAMS, "Say how the memory is used, in bytes."},
    {0},
};

const struct module exec_ps = {"ps", functions};
