/* The running supervisor: daemon.c starts it, and the control socket acts on it. */
#pragma once

#include "supervisor/daemon.h"
#include "supervisor/runtime.h"
#include "supervisor/signals.h"
#include "supervisor/worker_slot.h"

enum supervisor_phase {
    PHASE_STARTING,
    PHASE_RUNNING,
    PHASE_STOPPING,
};

struct supervisor {
    const struct daemon *daemon;
    const struct config_source *source;
    const struct runtime *runtime;
    struct worker_slot_context context;
    struct worker_set slots;

    enum supervisor_phase phase;
    int exit_status;
    double started;
    struct signals signals;
    struct timer watchdog;
    struct control *control;
};

/* Runs until it is told to stop and every worker has gone. Returns the exit status. */
int supervisor_run(const struct daemon *daemon, const struct config_source *source, struct config *config,
                   const struct runtime *runtime);

/*
 * Reads the files again, and starts and stops instances to match. If the files are bad, nothing changes.
 * The caller passes the result on to the workers.
 */
bool supervisor_reread(struct supervisor *supervisor, struct error *err);
