/* Reading the job cache's results in the order of their arrival, for a reader that keeps a cursor. */
#pragma once

#include "store/database.h"

/* A position only rises, also when jobs expire or the database is replaced. */
struct arrival {
    int64_t position;
    const char *jid; /* these two are NULL if the row's keys are damaged */
    const char *minion;
};

/* Fills in up to `*count` arrivals after that position, and sets `*count` to how many there were. */
bool jobs_arrivals_after(struct database *database, struct arena *arena, int64_t position,
                         struct arrival *arrivals, size_t *count, struct error *err);
/* 0 if there is no result. */
bool jobs_latest_position(struct database *database, int64_t *position, struct error *err);
/* 0 if that result has not arrived. */
bool jobs_position_of(struct database *database, const char *jid, const char *minion, int64_t *position,
                      struct error *err);
/* Without its minions. It is empty if it has expired, and has only JOBS_DAMAGED if it is damaged. */
struct value *jobs_job_of(struct database *database, struct arena *arena, const struct arrival *arrival,
                          struct error *err);
