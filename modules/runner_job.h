/* A runner's call as a job of the master's: announced on the event bus, and perhaps kept in the job cache. */
#pragma once

#include "common/registry/registry.h"

struct runner_job {
    const char *jid;
    const char *fun;
    const struct value *arguments; /* as registry_run takes them */
    const char *user;
    bool stored;
    bool is_wheel; /* then its tags start with salt/wheel */
};

/* Fires salt/run/JID/new and salt/run/JID/ret around the call, if the master is running. */
struct outcome runner_job_run(struct host *host, const struct runner_job *job);
/* What those tags start with. */
const char *runner_job_tag(struct arena *arena, const struct runner_job *job);
/* The data of the first event or, with an `outcome`, of the last. */
NEVER_NULL struct value *runner_job_report(struct arena *arena, const struct runner_job *job,
                                           const struct outcome *outcome);
