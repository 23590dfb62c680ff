#include "workers/store/expiry.h"

#include <stdlib.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "store/jobs_expire.h"
#include "store/vacuum.h"
#include "transport/io/timer.h"

enum {
    LARGEST_PORTION = 1024,
    SMALL_PORTION = 64, /* a smaller one would save nothing beside a slow disk's fsync */
    MOST_SKIPPED_JOBS = 1000,
};

/* How long a portion may keep results waiting. */
static const double PORTION_SECONDS = 0.1;

struct expiry {
    struct writer *writer;
    struct timer next;
    int64_t portion; /* rows or pages */
    struct jobs_expiry jobs;
    /*
     * Vacuuming takes turns with deleting, since SQLite searches its free pages for each one that it moves.
     */
    struct vacuum vacuum;
    bool cannot_vacuum;

    bool has_failed;  /* in this round */
    bool was_failing; /* in the one before */
    size_t expired;
    size_t failures;
};

static bool delete_jobs(struct expiry *expiry, struct error *err)
{
    struct writer *writer = expiry->writer;
    struct jobs_expiry jobs = expiry->jobs;

    jobs.rows = expiry->portion;
    if (!writer_begin(writer, PORTION_SECONDS, err) || !jobs_expire(writer->database, &jobs, err) ||
        !writer_commit(writer, err)) {
        writer_rollback(writer);
        return false;
    }
    expiry->expired += jobs.deleted_jobs;
    expiry->jobs = jobs;
    expiry->vacuum = (struct vacuum){.is_done = expiry->cannot_vacuum && !jobs.is_done};
    return true;
}

static bool try_portion(struct expiry *expiry, struct error *err)
{
    return expiry->vacuum.is_done ? delete_jobs(expiry, err)
                                  : vacuum_step(expiry->writer, &expiry->vacuum, expiry->portion, err);
}

/* Even the smallest portion has failed. A job on a damaged page must not keep all later ones for ever. */
static void pass_over(struct expiry *expiry, const struct error *err)
{
    bool is_deleting = expiry->vacuum.is_done;

    if (!expiry->has_failed && !expiry->was_failing)
        log_error("Cannot %s: %s", is_deleting ? "delete old jobs" : "give the space of old jobs back",
                  err->text);
    expiry->has_failed = true;
    expiry->failures++;
    if (!is_deleting) {
        expiry->vacuum.is_done = true;
        expiry->cannot_vacuum = true;
    } else if (!database_met_damage(err) || ++expiry->jobs.skipped == MOST_SKIPPED_JOBS) {
        expiry->jobs.is_done = true;
        expiry->vacuum = (struct vacuum){0};
    }
}

static void do_portion(void *owner)
{
    struct expiry *expiry = owner;
    double began = clock_steady();
    struct error err;
    bool ok =
        try_portion(expiry, &err) || (writer_recover(expiry->writer, &err) && try_portion(expiry, &err));
    double took = clock_steady() - began;

    if (!ok && expiry->portion == 1)
        pass_over(expiry, &err);
    else if (!ok || (took > PORTION_SECONDS && expiry->portion > SMALL_PORTION))
        expiry->portion /= 2;
    else if ((took < PORTION_SECONDS / 2 && expiry->portion < LARGEST_PORTION) ||
             expiry->portion < SMALL_PORTION)
        expiry->portion *= 2;
    writer_bound_log(expiry->writer);
    if (expiry->jobs.is_done && expiry->vacuum.is_done)
        writer_empty_log(expiry->writer, 0, &err); /* which is when the main file gets shorter */
    else
        timer_after(&expiry->next, 0);
}

void expiry_start(struct expiry *expiry, int64_t before)
{
    if (timer_is_set(&expiry->next))
        return;
    expiry->jobs = (struct jobs_expiry){before};
    expiry->vacuum.is_done = true;
    expiry->cannot_vacuum = false;
    expiry->was_failing = expiry->has_failed;
    expiry->has_failed = false;
    timer_after(&expiry->next, 0);
}

struct expiry *expiry_new(struct worker *worker, struct writer *writer)
{
    struct expiry *expiry = xmalloc(sizeof *expiry);

    *expiry = (struct expiry){writer, .portion = LARGEST_PORTION};
    timer_init(&expiry->next, worker->loop, do_portion, expiry);
    worker_report_total(worker, "expired", &expiry->expired);
    worker_report_total(worker, "failed_expiries", &expiry->failures);
    return expiry;
}

void expiry_free(struct expiry *expiry)
{
    timer_stop(&expiry->next);
    free(expiry);
}
