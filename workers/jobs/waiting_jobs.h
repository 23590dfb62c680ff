/*
 * The jobs that wait to begin, in order and within job_queue_bytes. Their files (store/queue_dir.h) outlast
 * the worker.
 */
#pragma once

#include "workers/jobs/minion_job.h"

struct waiting_jobs {
    const struct config *config;
    int lock; /* see queue_dir_lock; or -1 */
    struct job_list jobs;
    size_t count;
    size_t bytes;
    double last_arrival;
    double last_unwritten; /* for log_limit_allows */
};

/* For a job that a former worker left, and that is not to run. The callee owns the job. */
typedef void waiting_job_refusal(void *owner, struct minion_job *job, const char *why);

/* Opens the queue, with the jobs that a former worker left. */
void waiting_jobs_open(struct waiting_jobs *queue, const struct config *config, waiting_job_refusal *refuse,
                       void *owner);
/* The queue must be empty. */
void waiting_jobs_close(struct waiting_jobs *queue);

/* False if the queue is full. */
bool waiting_jobs_add(struct waiting_jobs *queue, struct minion_job *job);
/* Writes the job's file anew. Without a file, the job still waits here. */
void waiting_jobs_save(struct waiting_jobs *queue, struct minion_job *job);
/* Removes the job from the queue. Its file stays, for its process or the next worker. */
void waiting_jobs_take(struct waiting_jobs *queue, struct minion_job *job);
