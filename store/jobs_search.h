/* Finding jobs in the cache, from the latest back. */
#pragma once

#include "common/config/config.h"

/* A NULL field matches all jobs. */
struct job_search {
    const struct value *metadata; /* a map, with which a job must share an entry */
    const struct value *function; /* these two are globs, in a list or between commas */
    const struct value *target;
    const char *earliest; /* these two are job ids */
    const char *latest;
    bool skips_find_job;
    int64_t count; /* it stops at so many */
};

/*
 * {jid: job}, oldest first, without those that are keys of `known`, which may be NULL. A damaged job could be
 * any, so it matches, and has nothing but JOBS_DAMAGED.
 */
struct value *jobs_search(struct arena *arena, const struct config *config, const struct job_search *search,
                          const struct value *known, struct error *err);
/* The entries of {jid: job} that match, however many. */
struct value *jobs_matching(struct arena *arena, const struct job_search *search, const struct value *jobs);
