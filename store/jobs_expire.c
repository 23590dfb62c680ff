#include "store/jobs_expire.h"

#include "store/jobs.h"

enum {
    /* Deleting a result reads all its pages, but writes almost none. */
    BYTES_AS_ROW = 16384,
};

/* By rowid, so that a row goes even if its keys are damaged. */
#define ITS_RETURNS "returns WHERE jid = (SELECT jid FROM jobs WHERE rowid = ?)"

/* Takes what it deletes off `budget`. Some may be left unless that stays above 0. */
static bool delete_returns(struct database *database, struct arena *arena, int64_t job, int64_t *budget,
                           struct error *err)
{
    const struct value *rows =
        database_rows(database, arena, "SELECT rowid, length(result) FROM " ITS_RETURNS " LIMIT ?",
                      COLUMNS(AS_INT(job), AS_INT(*budget)), err);
    bool ok = rows != NULL;

    for (size_t i = 0; ok && *budget > 0 && i < rows->count; i++) {
        struct value *const *row = rows->items[i]->items;

        ok = database_run(database, "DELETE FROM returns WHERE rowid = ?", COLUMNS(AS_INT(row[0]->integer)),
                          err);
        *budget -= 1 + value_whole(row[1], 0) / BYTES_AS_ROW;
    }
    return ok;
}

static bool expire_job(struct database *database, struct arena *arena, struct value *const *row,
                       struct jobs_expiry *expiry, int64_t *budget, struct error *err)
{
    const struct column *job = COLUMNS(AS_INT(row[0]->integer));

    if (!delete_returns(database, arena, row[0]->integer, budget, err))
        return false;
    if (*budget <= 0)
        return database_run(database, "UPDATE jobs SET created = " JOB_EXPIRING " WHERE rowid = ?", job, err);
    *budget -= 1 + value_whole(row[1], 0) / BYTES_AS_ROW;
    expiry->deleted_jobs++;
    return database_run(database, "DELETE FROM jobs WHERE rowid = ?", job, err);
}

bool jobs_expire(struct database *database, struct jobs_expiry *expiry, struct error *err)
{
    struct arena *arena = arena_new();
    int64_t budget = expiry->rows;
    const struct value *jobs =
        database_rows(database, arena,
                      "SELECT rowid, length(job) + length(minions) FROM jobs WHERE created < ? "
                      "ORDER BY created, rowid LIMIT ? OFFSET ?",
                      COLUMNS(AS_INT(expiry->before), AS_INT(budget), AS_INT(expiry->skipped)), err);
    bool ok = jobs != NULL;

    expiry->deleted_jobs = 0;
    for (size_t i = 0; ok && i < jobs->count && budget > 0; i++)
        ok = expire_job(database, arena, jobs->items[i]->items, expiry, &budget, err);
    expiry->is_done = ok && budget > 0;
    arena_free(arena);
    return ok;
}
