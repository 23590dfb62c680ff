/*
 * Reading the job cache, as store/jobs_read.h and jobs_search.h do, but with what the other members of a
 * cluster hold too. A member that does not answer is left out, with a warning.
 */
#pragma once

#include "store/jobs_read.h"
#include "store/jobs_search.h"

struct value *lookup_job(struct arena *arena, const struct config *config, const char *jid,
                         enum job_detail detail, struct error *err);
struct value *lookup_returns(struct arena *arena, const struct config *config, const char *jid,
                             const struct value *minions, struct error *err);
struct value *lookup_jobs(struct arena *arena, const struct config *config, const struct job_search *search,
                          struct error *err);

/* The serving member's end of each, which is told what the asking member has already. */
struct value *lookup_serve_job(struct arena *arena, const struct config *config, const struct value *body,
                               struct error *err);
struct value *lookup_serve_returns(struct arena *arena, const struct config *config, const struct value *body,
                                   struct error *err);
struct value *lookup_serve_jobs(struct arena *arena, const struct config *config, const struct value *known,
                                struct error *err);

/* Fails if jobs are sharded, and so many members are silent that they may hold all copies of one. */
bool lookup_reaches_all(struct arena *arena, const struct config *config, struct error *err);
