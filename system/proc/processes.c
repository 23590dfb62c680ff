#include "system/proc/processes.h"

#include <limits.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/value/strlist.h"
#include "system/proc/stats.h"

enum {
    LONGEST_COMM = 15,
};

static const char *path_of(struct arena *arena, pid_t pid, const char *name)
{
    return arena_printf(arena, "/proc/%d/%s", pid, name);
}

/* The kernel cuts a name short, and the command line may have the rest. */
static const char *whole_name(const char *name, const struct value *command)
{
    const char *program = basename(strlist_at(command, 0));

    return strlen(name) >= LONGEST_COMM && str_starts(program, name) ? program : name;
}

bool processes_read_one(struct arena *arena, pid_t pid, struct running_process *process, struct error *err)
{
    const struct value *status = proc_stats_table(arena, path_of(arena, pid, "status"), err);
    struct bytes stat;
    struct bytes command;

    if (!status || !file_read(arena, path_of(arena, pid, "stat"), &stat, err) ||
        !file_read(arena, path_of(arena, pid, "cmdline"), &command, err))
        return false;

    /* The name may hold brackets and spaces. */
    const char *opening = strchr(stat.data, '(');
    const char *closing = strrchr(stat.data, ')');

    if (!opening || !closing)
        return error_set(err, "the process %d has ended", pid);
    while (command.len && !command.data[command.len - 1])
        command.len--;
    *process = (struct running_process){pid, NULL, list_split(arena, command, BYTES("\0")),
                                        strlist_split(arena, closing + 1), status};
    process->name = whole_name(
        arena_copy(arena, (struct bytes){opening + 1, (size_t)(closing - opening - 1)}), process->command);
    return true;
}

static int by_pid(const void *left, const void *right)
{
    return ((const struct running_process *)left)->pid - ((const struct running_process *)right)->pid;
}

bool processes_read(struct arena *arena, struct running_processes *all, struct error *err)
{
    const struct value *dirs = strlist_glob(arena, "/proc/[0-9]*");
    struct error gone;

    *all = (struct running_processes){arena_array(arena, dirs->count + 1, sizeof *all->items)};
    for (size_t i = 0; i < dirs->count; i++) {
        pid_t pid = (pid_t)strtol(basename(strlist_at(dirs, i)), NULL, 10);

        all->count += processes_read_one(arena, pid, &all->items[all->count], &gone);
    }
    qsort(all->items, all->count, sizeof *all->items, by_pid);
    return all->count || error_set(err, "cannot list the processes in /proc");
}

const char *processes_user(struct arena *arena, const struct running_process *process)
{
    uid_t uid = (uid_t)proc_stats_number(map_get(process->status, "Uid"), 0);
    const struct passwd *user = getpwuid(uid);

    return user ? arena_copy(arena, bytes_of(user->pw_name)) : arena_printf(arena, "%u", uid);
}

const char *processes_command_line(struct arena *arena, const struct running_process *process)
{
    return process->command->count ? strlist_join(process->command, " ")
                                   : arena_printf(arena, "[%s]", process->name);
}

const char *processes_link(struct arena *arena, pid_t pid, const char *name)
{
    char target[PATH_MAX];
    ssize_t length = readlink(path_of(arena, pid, name), target, sizeof target);

    return length == -1 ? NULL : arena_copy(arena, (struct bytes){target, (size_t)length});
}
