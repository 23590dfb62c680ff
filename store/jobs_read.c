#include "store/jobs_read.h"

#include "store/jobs.h"

struct results_reader {
    struct arena *arena;
    struct database *database;
    const char *jid;
    enum job_detail detail;
    size_t room;     /* a result that is larger is outlined */
    size_t unbroken; /* bytes that this transaction has read */
};

static struct value *stand_in_for_result(struct arena *arena, const char *cause)
{
    struct value *result = value_map(arena);

    map_set(result, "return", value_printf(arena, "The stored result cannot be read: %s", cause));
    map_set_int(result, "retcode", 1);
    map_set(result, "success", value_bool(false));
    map_set_text(result, JOBS_DAMAGED, cause);
    return result;
}

struct value *jobs_read_result(struct database *database, struct arena *arena, const char *jid,
                               const char *minion, struct error *err)
{
    const struct value *rows =
        database_rows(database, arena, "SELECT result FROM returns WHERE jid = ? AND minion = ?",
                      COLUMNS(AS_TEXT(jid), AS_TEXT(minion)), err);

    if (rows)
        return rows->count ? rows->items[0]->items[0] : value_null();
    return database_met_damage(err) ? stand_in_for_result(arena, err->text) : NULL;
}

static struct value *outline_of(struct arena *arena, const struct value *result)
{
    if (!value_is(result, VALUE_MAP) || map_get(result, JOBS_DAMAGED))
        return value_copy(arena, result);

    struct value *outline = value_map(arena);

    map_set(outline, "return", value_bool(value_truthy(map_get(result, "return"))));
    map_update(outline, value_copy(arena, MAP_PICK(result->arena, result, "retcode", "success", "out")));
    map_set(outline, JOBS_OUTLINE, value_bool(true));
    return outline;
}

/* One long transaction would keep the log from being emptied. */
static bool renew_transaction(struct results_reader *reading, struct error *err)
{
    if (reading->unbroken < JOBS_PAGE_BYTES)
        return true;
    reading->unbroken = 0;
    return database_run(reading->database, "COMMIT", NULL, err) &&
           database_run(reading->database, "BEGIN", NULL, err);
}

static struct value *read_result(struct results_reader *reading, const char *minion, struct error *err)
{
    if (!renew_transaction(reading, err))
        return NULL;

    struct arena *scratch = arena_new();
    struct value *result = jobs_read_result(reading->database, scratch, reading->jid, minion, err);
    bool fits = arena_size(scratch) <= reading->room;

    reading->unbroken += arena_size(scratch);
    reading->room -= fits ? arena_size(scratch) : 0;
    if (result)
        result = fits ? value_copy(reading->arena, result) : outline_of(reading->arena, result);
    arena_free(scratch);
    if (value_is(result, VALUE_NULL)) {
        error_format(err, "the job %s expired while it was being read", reading->jid);
        return NULL;
    }
    return result;
}

/* A minion's id that is damaged is shown as the number of its row. */
static bool read_returns(struct results_reader *reading, struct value *returns, const struct value *known,
                         struct error *err)
{
    const struct value *rows = database_rows(reading->database, reading->arena,
                                             "SELECT iif(typeof(minion) = 'text', minion, NULL), '#' || "
                                             "rowid FROM returns WHERE jid = ? ORDER BY rowid",
                                             COLUMNS(AS_TEXT(reading->jid)), err);

    for (size_t i = 0; rows && i < rows->count; i++) {
        const struct value *id = rows->items[i]->items[0];
        const struct value *result = value_null();

        if (!value_cstring(id)) {
            id = rows->items[i]->items[1];
            error_format(err, "the column 'minion' is damaged in the row %s of the results", id->text.data);
            result = stand_in_for_result(reading->arena, err->text);
        } else if (map_find(known, id)) {
            continue;
        } else if (reading->detail != JOB_WITH_IDS) {
            result = read_result(reading, id->text.data, err);
        }
        if (!result)
            return false;
        map_put(returns, id, result);
    }
    return rows != NULL;
}

static struct value *read_job(struct results_reader *reading, const struct value *known, struct error *err)
{
    const struct value *rows =
        database_rows(reading->database, reading->arena,
                      "SELECT job, minions FROM jobs WHERE jid = ? AND created IS NOT " JOB_EXPIRING,
                      COLUMNS(AS_TEXT(reading->jid)), err);
    if (!rows)
        return NULL;

    struct value *job = rows->count ? rows->items[0]->items[0] : value_map(reading->arena);
    struct value *returns = value_map(reading->arena);

    if (rows->count)
        map_set(job, "minions", rows->items[0]->items[1]);
    map_set(job, "returns", returns);
    return !rows->count || reading->detail == JOB_ALONE || read_returns(reading, returns, known, err) ? job
                                                                                                      : NULL;
}

struct value *jobs_read(struct arena *arena, const struct config *config, const char *jid,
                        enum job_detail detail, const struct value *known, struct error *err)
{
    struct results_reader reading = {arena, database_open_to_read(config, err), jid, detail};

    if (detail == JOB_WITH_RESULTS)
        reading.room = SIZE_MAX;
    else if (detail == JOB_WITH_FIRST_RESULTS)
        reading.room = JOBS_PAGE_BYTES;

    struct value *job = reading.database && database_run(reading.database, "BEGIN", NULL, err)
                            ? read_job(&reading, known, err)
                            : NULL;

    database_close(reading.database);
    return job;
}

struct value *jobs_read_returns(struct arena *arena, const struct config *config, const char *jid,
                                const struct value *minions, struct error *err)
{
    struct database *database = database_open_to_read(config, err);
    struct value *found = value_map(arena);
    size_t full_at = arena_size(arena) + JOBS_PAGE_BYTES;
    bool ok = database && database_run(database, "BEGIN", NULL, err);

    for (size_t i = 0; ok && i < minions->count && (!found->count || arena_size(arena) < full_at); i++) {
        size_t before = arena_size(arena);
        const struct value *result =
            jobs_read_result(database, arena, jid, value_content(minions->items[i]).data, err);

        ok = result != NULL;
        /* One that fills a page goes alone, since a message may have room for no more. */
        if (found->count && arena_size(arena) - before > JOBS_PAGE_BYTES)
            break;
        if (!value_is_none(result))
            map_put(found, minions->items[i], result);
    }
    database_close(database);
    return ok ? found : NULL;
}
