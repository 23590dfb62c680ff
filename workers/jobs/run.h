/* A job, in a process of its own. It depends on no worker, so it outlives a restart of the minion. */
#pragma once

#include "common/config/config.h"

struct job_start {
    const struct config *config;
    const char *master; /* that asked, or NULL */
    const struct value *job;
    const struct value *grains;
    const struct value *pillar;
    bool keeps_result;      /* it returns nothing to a master, as a scheduled job may ask */
    const char *result_jid; /* for a scheduled job: "req", which has the master choose an id, or "nocache" */
    const struct value *resources; /* {id: {type, grains}} of the resources that it is for; or NULL */
    bool skips_minion;             /* it is only for resources */
    bool is_queued;                /* it has a file in the queue */
    int queue_lock;                /* to be closed once that has gone; or -1 */
};

_Noreturn void job_run(const struct job_start *start);

/*
 * For a job whose process ended without a result: spools a result that says so. The link must then be told.
 */
void job_report_death(const struct job_start *start, const char *how);
