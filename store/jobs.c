#include "store/jobs.h"

#include <time.h>

#include "common/format/msgpack.h"

static const struct value *united(struct arena *arena, const struct value *old, const struct value *more)
{
    struct value *set = value_map(arena);

    for (size_t i = 0; i < old->count; i++)
        map_put(set, old->items[i], value_null());
    for (size_t i = 0; i < more->count; i++)
        map_put(set, more->items[i], value_null());
    return map_keys(arena, set);
}

/* With its `minions`; an empty map if there is none. */
static struct value *find_job(struct database *database, struct arena *arena, const char *jid,
                              struct error *err)
{
    const struct value *rows = database_rows(database, arena, "SELECT job, minions FROM jobs WHERE jid = ?",
                                             COLUMNS(AS_TEXT(jid)), err);

    if (!rows || !rows->count)
        return rows ? value_map(arena) : NULL;

    struct value *job = rows->items[0]->items[0];

    map_set(job, "minions", rows->items[0]->items[1]);
    return job;
}

bool jobs_save(struct database *database, const struct value *job, const struct value *minions,
               struct error *err)
{
    return jobs_save_as_of(database, job, minions, time(NULL), err);
}

/* Only a job that was published has a `ret`. It replaces one that was made up from a return that came first.
 */
bool jobs_save_as_of(struct database *database, const struct value *job, const struct value *minions,
                     int64_t created, struct error *err)
{
    struct arena *arena = arena_new();
    const char *jid = map_cstring(job, "jid");
    const struct value *known = find_job(database, arena, jid, err);

    if (value_is(map_get(known, "minions"), VALUE_LIST))
        minions = united(arena, map_get(known, "minions"), minions);

    bool ok =
        known &&
        database_run(database,
                     "INSERT INTO jobs VALUES (?, ?, ?, ?) "
                     "ON CONFLICT DO UPDATE SET minions = excluded.minions, job = iif(?5, excluded.job, job)",
                     COLUMNS(AS_TEXT(jid), AS_INT(created), AS_PACKED(job), AS_PACKED(minions),
                             AS_INT(map_get(job, "ret") && !map_get(known, "ret"))),
                     err);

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

bool jobs_save_return(struct database *database, const struct value *load, bool *is_first, struct error *err)
{
    struct arena *arena = arena_new();
    const struct value *result = MAP_PICK(arena, load, "return", "retcode", "success", "out");
    const char *jid = map_cstring(load, "jid");
    const struct value *job =
        database_rows(database, arena, "SELECT 1 FROM jobs WHERE jid = ?", COLUMNS(AS_TEXT(jid)), err);
    bool ok = job && (job->count || save_job_of_return(database, arena, load, err)) &&
              database_run(database, "INSERT OR IGNORE INTO returns VALUES (?, ?, ?)",
                           COLUMNS(AS_TEXT(jid), AS_TEXT(map_cstring(load, "id")), AS_PACKED(result)), err);

    *is_first = ok && database_changes(database);
    arena_free(arena);
    return ok;
}

#define EXPIRED "(SELECT jid FROM jobs WHERE created < ? ORDER BY created, rowid LIMIT ?)"

bool jobs_expire(struct database *database, int64_t before, size_t most, size_t *deleted, struct error *err)
{
    const struct column *which = COLUMNS(AS_INT(before), AS_INT((int64_t)most));
    bool ok = database_run(database, "DELETE FROM returns WHERE jid IN " EXPIRED, which, err) &&
              database_run(database, "DELETE FROM jobs WHERE jid IN " EXPIRED, which, err);

    *deleted = ok ? database_changes(database) : 0;
    return ok;
}

struct value *jobs_read_all(struct arena *arena, const struct config *config, struct error *err)
{
    struct database *database = database_open_to_read(config, err);
    struct value *all =
        database ? database_map(database, arena, "SELECT jid, job FROM jobs ORDER BY jid", NULL, err) : NULL;

    database_close(database);
    return all;
}

struct value *jobs_read_whole(struct arena *arena, const struct config *config, const char *jid,
                              struct error *err)
{
    struct database *database = database_open_to_read(config, err);
    struct value *job = database ? find_job(database, arena, jid, err) : NULL;
    const struct value *returns =
        job ? database_map(database, arena, "SELECT minion, result FROM returns WHERE jid = ? ORDER BY rowid",
                           COLUMNS(AS_TEXT(jid)), err)
            : NULL;

    database_close(database);
    if (!returns)
        return NULL;
    map_set(job, "returns", returns);
    return job;
}

struct value *jobs_read_returns(struct arena *arena, const struct config *config, const char *jid,
                                const struct value *minions, struct error *err)
{
    struct database *database = database_open_to_read(config, err);
    struct value *found = value_map(arena);
    size_t limit = arena_size(arena) + MSGPACK_MAX_STRING;
    bool ok = database != NULL;

    for (size_t i = 0; ok && i < minions->count && arena_size(arena) < limit; i++) {
        const struct value *row =
            database_map(database, arena, "SELECT minion, result FROM returns WHERE jid = ? AND minion = ?",
                         COLUMNS(AS_TEXT(jid), AS_TEXT(value_content(minions->items[i]).data)), err);

        ok = row != NULL;
        if (ok)
            map_update(found, row);
    }
    database_close(database);
    return ok ? found : NULL;
}
