/* Writing to the job cache. */
#pragma once

#include "store/database.h"

/* In place of its time, for a job whose results are being deleted. To a reader it is gone already. */
#define JOB_EXPIRING "-1"

/* A job that is published again under its id, as Salt's batches are, gains the new minions. */
bool jobs_save(struct database *database, const struct value *job, const struct value *minions,
               struct error *err);
/* The same, for a job that was first stored elsewhere, at that Unix time. It replaces a damaged copy. */
bool jobs_save_as_of(struct database *database, const struct value *job, const struct value *minions,
                     int64_t created, struct error *err);

/*
 * `load` is a _return's. A minion's first return for a job is the one that counts: `is_first` says if this
 * is.
 */
bool jobs_save_return(struct database *database, const struct value *load, bool *is_first, struct error *err);
/* The same for a job that is stored, and a result as store/jobs_read.h has it. */
bool jobs_save_result(struct database *database, const char *jid, const char *minion,
                      const struct value *result, struct error *err);
