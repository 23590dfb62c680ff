/* Stored jobs on their way from one database to another, in batches of a few megabytes. */
#pragma once

#include "store/database.h"

/*
 * Takes {jids, after?}, and gives {jobs: [{job, minions, created, returns}], rest?}, where `rest` is the
 * order for the next batch. A job with many returns spans several.
 */
struct value *job_batch_export(struct arena *arena, const struct config *config, const struct value *order,
                               struct error *err);
/* Adds what is missing, so it can be repeated. */
bool job_batch_import(struct database *database, const struct value *batch, struct error *err);

/*
 * A page of {jid: [count of returns, mark]}, for the jobs after the id `after` that were made since that Unix
 * time. Two copies of a job have the same mark if they hold the same. An empty page is the last.
 */
struct value *job_batch_inventory(struct arena *arena, const struct config *config, const char *after,
                                  int64_t since, struct error *err);
/* The same pair for one job, or None if it is not stored, or is damaged. */
struct value *job_batch_summary(struct database *database, struct arena *arena, const char *jid,
                                struct error *err);
/* Takes part of an inventory, and deletes those of its jobs that have gained no return since. */
bool job_batch_drop(struct database *database, const struct value *inventory, size_t *dropped,
                    struct error *err);
