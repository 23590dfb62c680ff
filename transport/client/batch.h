/* Salt's batch mode and --subset: a job on a few minions at a time, or on only some. The functions block. */
#pragma once

#include "transport/client/job.h"

struct batch_plan {
    const struct job_order *order;
    const char *size; /* a count, or a share such as 10% */
    double wait;      /* after a minion returns, before the next starts */
    bool failhard;
};

/* Only `reply` is needed. */
struct batch_events {
    /* For each minion that the target matches, even if it is down. */
    void (*reply)(void *owner, const struct job_reply *reply);
    void (*step)(const char *minion, const struct value *step);
    void (*targeted)(void *owner, size_t count);
    void (*started)(void *owner, const struct value *minions, const char *jid);
    /* After ev_break or a failure: the jobs that still run, and how many minions never started. */
    void (*stopped)(void *owner, const struct value *jids, size_t left);
};

/* Whether `size` is a count or a percentage. */
bool batch_size_is_valid(const char *size);
bool batch_run(struct ev_loop *loop, const struct config *config, const struct batch_plan *plan,
               const struct batch_events *events, void *owner, struct error *err);

/* Narrows the order to `count` minions, chosen at random from the minions that answer a ping. */
bool batch_narrow(struct arena *arena, const struct config *config, struct job_order *order, size_t count,
                  struct error *err);
