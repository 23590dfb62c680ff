/* A daemon: a supervisor, and the workers that it forks from a table. */
#pragma once

#include "supervisor/worker.h"

/* A control command that a worker answers. */
struct daemon_question {
    const char *name;
    enum endpoint answered_by;
};

struct daemon {
    const struct worker_kind *workers;       /* ends with {0} */
    const struct daemon_question *questions; /* ends with {0} */
    /*
     * Once, as the daemon's user, before the ports open. It runs in a child, so it may handle private keys.
     */
    bool (*prepare)(const struct config *config, struct error *err);
    enum companion companion;
    /* Checks the options, before anything is claimed; or NULL. */
    bool (*check)(const struct config *config, struct error *err);
    /* For --check-config: adds the problems that `prepare` or the workers would meet; or NULL. */
    void (*check_config)(const struct config *config, struct value *problems);
};

/* Adds every problem of this configuration to the list. Nothing is changed or claimed. */
void daemon_check_config(const struct daemon *daemon, const struct config *config, struct value *problems);

/* Returns the exit status. */
int daemon_run(const struct daemon *daemon, const struct config_source *given, bool in_background);
