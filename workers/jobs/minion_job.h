/* A job, from its arrival to the end of its process. */
#pragma once

#include "transport/ipc/ipc.h"
#include "transport/rpc/jobs.h"
#include "workers/jobs/run.h"

struct minion_job {
    TAILQ_ENTRY(minion_job) link;
    struct arena *arena;         /* in which it lives */
    struct ipc_request *request; /* whose arena that is; NULL if a former worker queued the job */
    struct jobs_published order;
    const char *jid;
    struct job_start start;

    bool is_matched; /* `start` says whom it is for */
    bool is_ready;   /* it waits for the grains and the pillar no longer */
    double arrived;  /* in the queue */
    size_t bytes;    /* that it counts against job_queue_bytes */
    pid_t pid;
};

TAILQ_HEAD(job_list, minion_job);

/* `order` has a job with a proper id. Without a `request`, the job owns `arena`. */
NEVER_NULL struct minion_job *minion_job_new(struct arena *arena, const struct config *config,
                                             const struct jobs_published *order, struct ipc_request *request);
/* Also answers the job's request, if it has one. */
void minion_job_free(struct minion_job *job);
