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
    /* Once, as the daemon's user, before the ports open. It runs in a child, so it may handle private keys.
     */
    bool (*prepare)(const struct config *config, struct error *err);
    enum companion companion;
    /* Of the options, before anything is claimed; or NULL. */
    bool (*check)(const struct config *config, struct error *err);
    /* The checks that `prepare` makes, without its changes; or NULL. */
    bool (*vet)(const struct config *config, struct error *err);
};

/* Whether it would take this configuration. Nothing is changed or claimed. */
bool daemon_vet(const struct daemon *daemon, const struct config *config, struct error *err);

/* Returns the exit status. */
int daemon_run(const struct daemon *daemon, const struct config_source *given, bool in_background);
