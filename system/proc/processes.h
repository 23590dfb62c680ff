/* The running processes, from /proc. Any of them may end at any moment. */
#pragma once

#include <sys/types.h>

#include "common/base/error.h"
#include "common/value/value.h"

struct running_process {
    pid_t pid;
    const char *name;
    const struct value *command; /* a list of words; empty for a thread of the kernel */
    const struct value *stat;    /* the words of /proc/PID/stat that follow the name */
    const struct value *status;  /* proc_stats_table of /proc/PID/status */
};

struct running_processes {
    struct running_process *items; /* in the order of their ids */
    size_t count;
};

bool processes_read_one(struct arena *arena, pid_t pid, struct running_process *process, struct error *err);
bool processes_read(struct arena *arena, struct running_processes *all, struct error *err);

/* Its real user's name, or else number. */
const char *processes_user(struct arena *arena, const struct running_process *process);
/* As ps shows it. */
const char *processes_command_line(struct arena *arena, const struct running_process *process);
/* Where /proc/PID/NAME points, or NULL. */
const char *processes_link(struct arena *arena, pid_t pid, const char *name);
