/* Deleting old jobs in portions, each of which needs little time and little of the log. */
#pragma once

#include "store/database.h"

struct jobs_expiry {
    int64_t before;  /* a Unix time */
    int64_t skipped; /* of the oldest jobs, which cannot be deleted */
    int64_t rows;    /* the most to delete at once; large results count as several */

    size_t deleted_jobs;
    bool is_done;
};

/* Sets the last two fields. */
bool jobs_expire(struct database *database, struct jobs_expiry *expiry, struct error *err);
