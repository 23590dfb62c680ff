#include "store/jobs.h"

#include <time.h>

#include "common/base/clock.h"

static void add_names(struct value *set, const struct value *names)
{
    for (size_t i = 0; names && i < names->count; i++) {
        if (value_cstring(names->items[i]))
            map_put(set, names->items[i], value_null());
    }
}

static const struct value *united(struct arena *arena, const struct value *old, const struct value *more)
{
    struct value *set = value_map(arena);

    add_names(set, old);
    add_names(set, more);
    return map_keys(arena, set);
}

/* What is left of an expired job must not become part of a new one with its id. */
static bool finish_expiry(struct database *database, const char *jid, struct error *err)
{
    const struct column *key = COLUMNS(AS_TEXT(jid));

    return database_run(database, "DELETE FROM jobs WHERE jid = ? AND created = " JOB_EXPIRING, key, err) &&
           (!database_changes(database) ||
            database_run(database, "DELETE FROM returns WHERE jid = ?", key, err));
}

/*
 * Only a job that was published has a `ret`. It replaces one that was made up from a return that came first.
 */
static bool merge_job(struct database *database, struct arena *arena, const struct value *job,
                      const struct value *minions, int64_t created, struct error *err)
{
    const char *jid = map_cstring(job, "jid");

    if (!jid || !value_is(minions, VALUE_LIST))
        return error_set(err, "a job needs an id and a list of minions");

    const struct value *rows =
        finish_expiry(database, jid, err)
            ? database_rows(database, arena, "SELECT job, minions FROM jobs WHERE jid = ?",
                            COLUMNS(AS_TEXT(jid)), err)
            : NULL;
    if (!rows)
        return false;

    const struct value *known = rows->count ? rows->items[0]->items[0] : NULL;

    minions = united(arena, known ? rows->items[0]->items[1] : NULL, minions);
    return database_run(
        database,
        "INSERT INTO jobs VALUES (?, max(?, 0), ?, ?) "
        "ON CONFLICT DO UPDATE SET minions = excluded.minions, job = iif(?5, excluded.job, job)",
        COLUMNS(AS_TEXT(jid), AS_INT(created), AS_PACKED(job), AS_PACKED(minions),
                AS_INT(map_get(job, "ret") && !map_get(known, "ret"))),
        err);
}

bool jobs_save(struct database *database, const struct value *job, const struct value *minions,
               struct error *err)
{
    struct arena *arena = arena_new();
    bool ok = merge_job(database, arena, job, minions, time(NULL), err);

    arena_free(arena);
    return ok;
}

bool jobs_save_as_of(struct database *database, const struct value *job, const struct value *minions,
                     int64_t created, struct error *err)
{
    struct arena *arena = arena_new();
    bool ok = merge_job(database, arena, job, minions, created, err);

    if (!ok && err->code == DATABASE_BAD_ROW)
        ok = database_run(database, "DELETE FROM jobs WHERE jid = ?",
                          COLUMNS(AS_TEXT(map_cstring(job, "jid"))), err) &&
             merge_job(database, arena, job, minions, created, err);
    arena_free(arena);
    return ok;
}

/* A job that the minion began itself, or one that has expired, is known only by its return. */
static bool save_job_of_return(struct database *database, struct arena *arena, const struct value *load,
                               struct error *err)
{
    struct value *job = MAP_PICK(arena, load, "jid", "fun", "user", "metadata", "schedule");
    struct value *minions = value_list(arena);

    list_append(minions, map_get(load, "id"));
    map_set(job, "arg", map_get(load, "fun_args") ? map_get(load, "fun_args") : value_list(arena));
    map_set(job, "tgt", map_get(load, "id"));
    map_set_text(job, "tgt_type", "glob");
    return jobs_save(database, job, minions, err);
}

/* A syndic keeps its place by rowid, which SQLite would use again once the latest rows had expired. */
bool jobs_save_result(struct database *database, const char *jid, const char *minion,
                      const struct value *result, struct error *err)
{
    return database_run(
        database,
        "INSERT INTO returns (rowid, jid, minion, result) "
        "VALUES (max(?, ifnull((SELECT max(rowid) FROM returns), 0) + 1), ?, ?, ?) "
        "ON CONFLICT DO NOTHING",
        COLUMNS(AS_INT(clock_unix_micros()), AS_TEXT(jid), AS_TEXT(minion), AS_PACKED(result)), err);
}

bool jobs_save_return(struct database *database, const struct value *load, bool *is_first, struct error *err)
{
    const char *jid = map_cstring(load, "jid");
    const char *minion = map_cstring(load, "id");

    if (!jid || !minion || !map_get(load, "return"))
        return error_set(err, "a return needs a job's id, a minion's id and a result");

    struct arena *arena = arena_new();
    const struct value *result = MAP_PICK(arena, load, "return", "retcode", "success", "out");
    int64_t is_known;
    bool ok = database_number(database, "SELECT 1 FROM jobs WHERE jid = ? AND created IS NOT " JOB_EXPIRING,
                              COLUMNS(AS_TEXT(jid)), &is_known, err) &&
              (is_known || save_job_of_return(database, arena, load, err)) &&
              jobs_save_result(database, jid, minion, result, err);

    *is_first = ok && database_changes(database);
    arena_free(arena);
    return ok;
}
