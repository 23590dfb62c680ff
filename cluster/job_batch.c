#include "cluster/job_batch.h"

#include "common/base/log.h"
#include "crypto/digest.h"
#include "store/jobs.h"

enum {
    FULL_BATCH = 4 << 20,
    INVENTORY_PAGE = 2000,
    MARK_DIGITS = 16,
};

/* No other member could ask for a row whose key is damaged. */
#define IS_SOUND(key) "typeof(" key ") = 'text' AND NOT instr(CAST(" key " AS BLOB), x'00')"

struct batch_builder {
    struct arena *arena;
    struct database *database;
    size_t full_at;
    struct value *jobs;
    const char *after; /* the last minion whose return has gone; "" between jobs */
};

static bool is_full(const struct batch_builder *builder)
{
    return arena_size(builder->arena) >= builder->full_at;
}

/* A damaged row is skipped: it would hold up all later rows, and another member may have a good copy. */
static bool passes_over(const struct error *err)
{
    if (err->code == DATABASE_BAD_ROW)
        log_error("Not passed on to another member: %s", err->text);
    return err->code == DATABASE_BAD_ROW;
}

static bool pack_returns(struct batch_builder *builder, const char *jid, struct value *returns,
                         struct error *err)
{
    do {
        const struct value *next =
            database_rows(builder->database, builder->arena,
                          "SELECT minion FROM returns WHERE jid = ? AND minion > ? AND " IS_SOUND(
                              "minion") " ORDER BY minion LIMIT 1",
                          COLUMNS(AS_TEXT(jid), AS_TEXT(builder->after)), err);

        builder->after = next && next->count ? next->items[0]->items[0]->text.data : "";
        if (!*builder->after)
            return next != NULL;

        const struct value *result =
            database_map(builder->database, builder->arena,
                         "SELECT minion, result FROM returns WHERE jid = ?1 AND minion = ?2",
                         COLUMNS(AS_TEXT(jid), AS_TEXT(builder->after)), err);

        if (result)
            map_update(returns, result);
        else if (!passes_over(err))
            return false;
    } while (!is_full(builder));
    return true;
}

static bool pack_job(struct batch_builder *builder, const char *jid, struct error *err)
{
    static const char *const columns[] = {"job", "minions", "created"};
    const struct value *rows =
        database_rows(builder->database, builder->arena,
                      "SELECT job, minions, created FROM jobs WHERE jid = ? AND created IS NOT " JOB_EXPIRING,
                      COLUMNS(AS_TEXT(jid)), err);

    if (!rows || !rows->count) {
        builder->after = "";
        return rows || passes_over(err);
    }

    struct value *job = value_map(builder->arena);

    for (size_t i = 0; i < COUNT_OF(columns); i++)
        map_set(job, columns[i], rows->items[0]->items[i]);
    map_set(job, "returns", value_map(builder->arena));
    list_append(builder->jobs, job);
    return pack_returns(builder, jid, map_get(job, "returns"), err);
}

static struct value *order_for_rest(const struct batch_builder *builder, const struct value *jids,
                                    size_t position)
{
    struct value *order = value_map(builder->arena);
    struct value *rest = value_list(builder->arena);

    while (position < jids->count)
        list_append(rest, value_copy(builder->arena, jids->items[position++]));
    map_set(order, "jids", rest);
    map_set_text(order, "after", builder->after);
    return order;
}

struct value *job_batch_export(struct arena *arena, const struct config *config, const struct value *order,
                               struct error *err)
{
    const struct value *jids = map_get(order, "jids");
    struct batch_builder builder = {arena, database_open_to_read(config, err), arena_size(arena) + FULL_BATCH,
                                    value_list(arena), value_content(map_get(order, "after")).data};
    struct value *batch = value_map(arena);
    bool ok = builder.database && (value_is(jids, VALUE_LIST) || error_set(err, "the order names no jobs"));
    size_t position = 0;

    while (ok && position < jids->count && !is_full(&builder)) {
        ok = pack_job(&builder, value_content(jids->items[position]).data, err);
        position += !*builder.after;
    }
    database_close(builder.database);
    map_set(batch, "jobs", builder.jobs);
    if (ok && position < jids->count)
        map_set(batch, "rest", order_for_rest(&builder, jids, position));
    return ok ? batch : NULL;
}

static bool import_job(struct database *database, const struct value *whole, struct error *err)
{
    const struct value *job = map_get(whole, "job");
    const struct value *minions = map_get(whole, "minions");
    const struct value *returns = map_get(whole, "returns");
    const char *jid = map_cstring(job, "jid");

    /* A failure here would hold up the rest of the batch for good. */
    if (!jid || !value_is(minions, VALUE_LIST) || !value_is(returns, VALUE_MAP))
        return true;

    bool ok = jobs_save_as_of(database, job, minions, value_whole(map_get(whole, "created"), 0), err);

    for (size_t i = 0; ok && i < returns->count; i++)
        ok = jobs_save_result(database, jid, value_content(returns->entries[i].key).data,
                              returns->entries[i].value, err);
    return ok;
}

bool job_batch_import(struct database *database, const struct value *batch, struct error *err)
{
    const struct value *jobs = map_get(batch, "jobs");
    bool ok = true;

    for (size_t i = 0; ok && value_is(jobs, VALUE_LIST) && i < jobs->count; i++)
        ok = import_job(database, jobs->items[i], err);
    return ok;
}

struct value *job_batch_summary(struct database *database, struct arena *arena, const char *jid,
                                struct error *err)
{
    struct arena *scratch = arena_new();
    const struct value *rows =
        database_rows(database, scratch,
                      "SELECT (SELECT count(*) FROM returns WHERE jid = ?1), "
                      "printf('%d %d %s', length(minions), msgpack_field(job, 'ret') IS NULL, "
                      "(SELECT group_concat(minion, '/') FROM (SELECT minion FROM returns WHERE jid = ?1 "
                      "ORDER BY minion))), job, minions, created "
                      "FROM jobs WHERE jid = ?1 AND created IS NOT " JOB_EXPIRING,
                      COLUMNS(AS_TEXT(jid)), err);
    struct value *summary = rows || passes_over(err) ? value_null() : NULL;

    if (rows && rows->count) {
        struct value *const *row = rows->items[0]->items;

        summary = value_list(arena);
        list_append(summary, value_int(arena, row[0]->integer));
        list_append(summary,
                    value_printf(arena, "%.*s", MARK_DIGITS, digest_sha256_hex(scratch, row[1]->text)));
    }
    arena_free(scratch);
    return summary;
}

struct value *job_batch_inventory(struct arena *arena, const struct config *config, const char *after,
                                  int64_t since, struct error *err)
{
    struct database *database = database_open_to_read(config, err);
    struct value *page =
        database ? database_map(database, arena,
                                "SELECT jid, 0 FROM jobs WHERE jid > ? AND +created >= ? AND " IS_SOUND(
                                    "jid") " ORDER BY jid LIMIT ?",
                                COLUMNS(AS_TEXT(after), AS_INT(since), AS_INT(INVENTORY_PAGE)), err)
                 : NULL;

    for (size_t i = 0; page && i < page->count; i++) {
        page->entries[i].value = job_batch_summary(database, arena, page->entries[i].key->text.data, err);
        if (!page->entries[i].value)
            page = NULL;
    }
    database_close(database);
    return page;
}

bool job_batch_drop(struct database *database, const struct value *inventory, size_t *dropped,
                    struct error *err)
{
    *dropped = 0;
    for (size_t i = 0; value_is(inventory, VALUE_MAP) && i < inventory->count; i++) {
        const char *jid = value_cstring(inventory->entries[i].key);
        const struct value *summary = inventory->entries[i].value;
        int64_t returns =
            value_is(summary, VALUE_LIST) && summary->count ? value_whole(summary->items[0], -1) : -1;

        if (!database_run(
                database,
                "DELETE FROM jobs WHERE jid = ?1 AND (SELECT count(*) FROM returns WHERE jid = ?1) = ?2",
                COLUMNS(AS_TEXT(jid), AS_INT(returns)), err))
            return false;
        if (!database_changes(database))
            continue;
        ++*dropped;
        if (!database_run(database, "DELETE FROM returns WHERE jid = ?", COLUMNS(AS_TEXT(jid)), err))
            return false;
    }
    return true;
}
