/* How the supervisor starts a worker in a process that it has just forked. */
#pragma once

#include "supervisor/worker.h"

struct skeleton_start {
    const struct worker_kind *kind;
    const char *name;
    size_t index;
    const struct value *settings;
    struct config *config;
    const int *sockets; /* by endpoint */
    int to_supervisor;
    int watchdog;
};

_Noreturn void skeleton_main(const struct skeleton_start *start);
