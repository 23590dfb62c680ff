/* The jobs that wait to begin, in order and within job_queue_bytes. Their files outlast the worker. */
#pragma once

#include "workers/jobs/minion_job.h"

struct queue {
    const struct config *config;
    int lock; /* see job_queue_lock; or -1 */
    struct job_list jobs;
    size_t count;
    size_t bytes;
    double last_arrival;
    double last_unwritten; /* for log_is_news */
};

/* For a job that a former worker left, and that is not to run. It is the callee's. */
typedef void queue_refusal(void *owner, struct minion_job *job, const char *why);

/* With the jobs that a former worker left. */
void queue_open(struct queue *queue, const struct config *config, queue_refusal *refuse, void *owner);
/* Once it is empty. */
void queue_close(struct queue *queue);

/* False if it is full. */
bool queue_add(struct queue *queue, struct minion_job *job);
/* Writes the job's file anew. Without a file, the job still waits here. */
void queue_save(struct queue *queue, struct minion_job *job);
/* Its file stays, for its process or the next worker. */
void queue_take(struct queue *queue, struct minion_job *job);
