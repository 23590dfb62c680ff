/* The job cache. */
#pragma once

#include "store/database.h"

/* A job that is published again under its id, as Salt's batches are, gains the new minions. */
bool jobs_save(struct database *database, const struct value *job, const struct value *minions,
               struct error *err);
/* The same, for one that was first stored elsewhere, at that Unix time. */
bool jobs_save_as_of(struct database *database, const struct value *job, const struct value *minions,
                     int64_t created, struct error *err);
/* `load` is a _return's. A minion's first return for a job is the one that counts: `is_first` says if this
 * is. */
bool jobs_save_return(struct database *database, const struct value *load, bool *is_first, struct error *err);
/* Deletes up to `most` jobs made before that Unix time, with their returns. `deleted` counts them. */
bool jobs_expire(struct database *database, int64_t before, size_t most, size_t *deleted, struct error *err);

/* {jid: job}, oldest first. */
struct value *jobs_read_all(struct arena *arena, const struct config *config, struct error *err);
/*
 * The job, with its `minions` and its `returns`: {minion: {return, retcode, success, out?}}, in the order of
 * their arrival. For a job that is not stored, there is only an empty `returns`.
 */
struct value *jobs_read_whole(struct arena *arena, const struct config *config, const char *jid,
                              struct error *err);
/* Those of the returns that are from `minions`, as many as fit in a message. */
struct value *jobs_read_returns(struct arena *arena, const struct config *config, const char *jid,
                                const struct value *minions, struct error *err);
