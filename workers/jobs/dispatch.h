/* Decides which publications are for this minion, and forks a process for each when its turn has come. */
#pragma once

#include "workers/jobs/grains_pillar.h"
#include "workers/jobs/managed_resources.h"

struct dispatch;

/* The data that a job is matched against, and starts with. */
struct dispatch_sources {
    const struct grains_loader *loader;
    struct grains_pillar *data;
    const struct managed_resources *managed;
};

/* Takes over the jobs that a former worker left. */
NEVER_NULL struct dispatch *dispatch_new(struct worker *worker, struct ipc *link,
                                         struct dispatch_sources sources);
/* Running jobs go on by themselves, and waiting jobs are left for the next worker. */
void dispatch_free(struct dispatch *dispatch);

/* These serve a struct jobs_published and a struct jobs_cancel. */
void dispatch_serve_job(struct dispatch *dispatch, struct ipc_request *request);
void dispatch_serve_cancel(struct dispatch *dispatch, struct ipc_request *request);

void dispatch_grains_ready(struct dispatch *dispatch);
/* The master's jobs wait for its pillar no longer, even if the fetch has failed. */
void dispatch_pillar_fetched(struct dispatch *dispatch, const char *master);
/* process_count_max may have risen. */
void dispatch_reloaded(struct dispatch *dispatch);
