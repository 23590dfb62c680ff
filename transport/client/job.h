/* Salt's LocalClient: publishing a job on this machine's master, and gathering its returns. */
#pragma once

#include <ev.h>

#include "common/config/config.h"

#define JOB_FIND "saltutil.find_job"

/* With this extra, a Brine minion tells of each state of a run, in an event whose tag ends with the jid. */
#define JOB_WANTS_STEPS "brine_steps"
#define JOB_STEP_TAG "brine/step/"

/* In a syndic's salt/job/JID/new: no other syndic lies below it, so its list of minions is whole. */
#define JOB_LIST_IS_WHOLE "brine_whole"
/* There too: why the master below did not take the job. */
#define JOB_REFUSAL "brine_refusal"

/* Beside a job's `user`, if that user has ACL rules: the eauth backend that knows the user. */
#define JOB_OWNER_BACKEND "user_backend"

/* In a job that a syndic has passed down: the master that it came from, which is to have its results. */
#define JOB_MASTER_ABOVE "brine_master_above"

/* The keys of an order's `extras` that reach the minions. */
#define JOB_EXTRAS                                                                                           \
    "delimiter", "metadata", "ret_config", "ret_kwargs", "module_executors", "executor_opts", "start_event", \
        "id", JOB_WANTS_STEPS

struct job_order {
    const struct value *tgt;
    const char *tgt_type;
    const struct value *fun;    /* a name, or a list of them */
    const struct value *arg;    /* a list, or one for each function */
    const struct value *extras; /* metadata, delimiter and the like; or NULL */
    const char *returner;       /* or NULL */
    const char *user;           /* NULL for whoever runs this */
    double timeout;             /* then the minions are asked whether it still runs */
    bool gives_up_at_timeout;   /* rather than ask */
    const char *jid;            /* NULL for a new one */
    double gather_timeout;      /* for the answers to saltutil.find_job; 0 for gather_job_timeout */
    const struct value *only;   /* the ids that job_order_narrow has kept it to, or NULL */
};

enum reply_kind {
    REPLY_RETURNED,
    REPLY_NOT_CONNECTED, /* it never got the job, and never will */
    REPLY_NO_RESPONSE,
};

#define JOB_NOT_CONNECTED "Minion did not return. [Not connected]"

struct job_reply {
    enum reply_kind kind;
    const char *minion;
    const struct value *result; /* without a return, Salt's message for that kind */
    int retcode;                /* of several functions, the highest */
    const char *outputter;      /* or NULL */
    const struct value *load;   /* all that the minion sent, or NULL */
    const char *jid;            /* only for REPLY_RETURNED */
};

struct job_events {
    /*
     * Once for each minion, and as syndic/ID for each syndic that has not passed the job on to its own. The
     * reply lasts only for this call.
     */
    void (*reply)(void *owner, const struct job_reply *reply);
    /* The last call; the job may be freed in it. `failure` is NULL unless the master has gone. */
    void (*finished)(void *owner, const struct error *failure);
    /* For JOB_WANTS_STEPS; or NULL. */
    void (*step)(const char *minion, const struct value *step);
};

struct job;

/*
 * Blocks until the master has taken the job. With NULL `events` nothing is gathered, and no loop is needed.
 */
struct job *job_publish(struct ev_loop *loop, const struct config *config, const struct job_order *order,
                        const struct job_events *events, void *owner, struct error *err);
void job_free(struct job *job);

/* NULL if no minion matched; then nothing was published, and no event will come. */
const char *job_jid(const struct job *job);
const struct value *job_minions(const struct job *job);

/* The highest code in a return's `retcode`, which for several functions is a map. */
int job_highest_retcode(const struct value *retcode);

/*
 * Publishes and blocks. The result is {minion: return}, for the minions that returned. `retcodes`, if not
 * NULL, gains their codes, and a failing code for each minion that did not return.
 */
struct value *job_run_and_wait(struct arena *arena, const struct config *config,
                               const struct job_order *order, struct value *retcodes, struct error *err);
/*
 * Pings the order's target, and returns {minion: True}. `asked`, if not NULL, gains the silent minions' ids
 * too.
 */
struct value *job_ping(struct arena *arena, const struct config *config, const struct job_order *order,
                       struct value *asked, struct error *err);
/*
 * As job_run_and_wait, with one code for the job: it fails unless there were minions, and each has succeeded.
 */
struct value *job_run_for_retcode(struct arena *arena, const struct config *config,
                                  const struct job_order *order, int *retcode, struct error *err);
