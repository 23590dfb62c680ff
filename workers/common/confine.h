/* The seccomp sandbox: a worker gives up, for good, every system call that passing messages does not need. */
#pragma once

#include "supervisor/worker.h"

enum allowance {
    ALLOW_NO_MORE = 0,
    ALLOW_LOCAL_SOCKETS = 1 << 0, /* connecting to Unix sockets */
    ALLOW_TLS = 1 << 1,           /* with the option ssl: opening files, to read them */
};

/* As worker_run. From here on the worker opens no file, so the supervisor writes its log. */
bool worker_run_confined(struct worker *self, unsigned allowances, struct error *err);
