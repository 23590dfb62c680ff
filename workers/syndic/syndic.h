/*
 * The state of a syndic's `relay` worker, which its files share. The master beside it may be Salt's, so it
 * acts as Salt's LocalClient does.
 */
#pragma once

#include "supervisor/worker.h"
#include "transport/rpc/link.h"
#include "workers/common/outbox.h"

enum {
    REMEMBERED_JOBS = 4096,
    SYNDIC_FULL_BATCH = 4 << 20,
};

struct syndic {
    struct worker *worker;
    const struct config *config;
    struct config *lower; /* of the master beside it */
    struct jobs_down *jobs_down;
    struct returns_up *returns_up;
    struct cursors *cursors;
    struct outbox *outbox;
    /* The latest jobs from above, and who sent each. */
    struct job_origin {
        char *jid;
        char *master;
    } origins[REMEMBERED_JOBS];
    size_t jobs;
    size_t returns;
};

/* NULL for a job that did not come from above. */
const char *syndic_origin_of(const struct syndic *syndic, const char *jid);

/* Whether every event goes up (syndic_mode: sync), and not only those of jobs from above. */
bool syndic_passes_all(const struct syndic *syndic);
/* A return in the form that a master above takes, from the data of its event. */
NEVER_NULL struct value *syndic_copy_return(const struct syndic *syndic, struct arena *arena,
                                            const struct value *data);
/* The link's request for a list of such returns. `master` is NULL for any. */
struct link_request syndic_request_for(const struct value *returns, const char *master);

/* jobs_down.c */
struct jobs_down *jobs_down_new(struct syndic *syndic, struct error *err);
void jobs_down_free(struct jobs_down *jobs_down);
void jobs_down_add(struct jobs_down *jobs_down, const struct value *job);

/* returns_up.c */
NEVER_NULL struct returns_up *returns_up_new(struct syndic *syndic);
void returns_up_free(struct returns_up *returns_up);
/* Connects to the bus below, unless it is connected. */
void returns_up_listen(struct returns_up *returns_up);

/* cursors.c */
NEVER_NULL struct cursors *cursors_new(struct syndic *syndic);
void cursors_free(struct cursors *cursors);
/* Before a job of that master's goes down. */
void cursors_add_master(struct cursors *cursors, const char *master);
/* Whether that result is in the job cache, from where it then goes up. */
bool cursors_will_take(struct cursors *cursors, const char *jid, const char *minion);
void cursors_wake(struct cursors *cursors);
