/* Reading one job and its results. A result is {return, retcode, success, out?}. */
#pragma once

#include "store/database.h"

/*
 * The key, with the cause, in the stand-in for a damaged job or result. Such a result is a failure with the
 * same text.
 */
#define JOBS_DAMAGED "damaged"
/* The key of a result whose `return` only tells whether the real one is true. */
#define JOBS_OUTLINE "outline"

enum {
    JOBS_PAGE_BYTES = 4 << 20,
};

enum job_detail {
    JOB_ALONE,
    JOB_WITH_IDS, /* each result is None */
    JOB_WITH_OUTLINES,
    JOB_WITH_FIRST_RESULTS, /* those that fit in JOBS_PAGE_BYTES, and outlines of the rest */
    JOB_WITH_RESULTS,
};

/*
 * The job, with its `minions` and its `returns`: {minion: result}, in the order of their arrival, without
 * those that are keys of `known`, which may be NULL. For a job that is not stored, there is only an empty
 * `returns`.
 */
struct value *jobs_read(struct arena *arena, const struct config *config, const char *jid,
                        enum job_detail detail, const struct value *known, struct error *err);
/* The returns that are from `minions`, until they fill JOBS_PAGE_BYTES. */
struct value *jobs_read_returns(struct arena *arena, const struct config *config, const char *jid,
                                const struct value *minions, struct error *err);
/* None if there is none. */
struct value *jobs_read_result(struct database *database, struct arena *arena, const char *jid,
                               const char *minion, struct error *err);
