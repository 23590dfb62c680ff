/* Process identity and process trees, from /proc. */
#pragma once

#include <sys/types.h>

#include "common/base/arena.h"

/* Text that differs after each boot; empty if /proc hides it. */
NEVER_NULL const char *proc_boot_id(struct arena *arena);
/* Text that no other process shares, though it reuse the pid or follow a reboot. NULL once it has ended. */
const char *proc_start_time(struct arena *arena, pid_t pid);

/* Signals the process, its descendants, and the groups that any of them lead. False if it is not there. */
bool proc_signal_tree(pid_t pid, int number);
