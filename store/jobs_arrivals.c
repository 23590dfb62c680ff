#include "store/jobs_arrivals.h"

#include "store/jobs_read.h"

bool jobs_arrivals_after(struct database *database, struct arena *arena, int64_t position,
                         struct arrival *arrivals, size_t *count, struct error *err)
{
    const struct value *rows = database_rows(
        database, arena,
        "SELECT rowid, iif(typeof(jid) = 'text', jid, NULL), iif(typeof(minion) = 'text', minion, NULL) "
        "FROM returns WHERE rowid > ? ORDER BY rowid LIMIT ?",
        COLUMNS(AS_INT(position), AS_INT((int64_t)*count)), err);

    *count = rows ? rows->count : 0;
    for (size_t i = 0; i < *count; i++) {
        struct value *const *row = rows->items[i]->items;

        arrivals[i] = (struct arrival){row[0]->integer};
        if (value_cstring(row[1]) && value_cstring(row[2]))
            arrivals[i] = (struct arrival){row[0]->integer, value_cstring(row[1]), value_cstring(row[2])};
    }
    return rows != NULL;
}

bool jobs_latest_position(struct database *database, int64_t *position, struct error *err)
{
    return database_number(database, "SELECT max(rowid) FROM returns", NULL, position, err);
}

bool jobs_position_of(struct database *database, const char *jid, const char *minion, int64_t *position,
                      struct error *err)
{
    return database_number(database, "SELECT rowid FROM returns WHERE jid = ? AND minion = ?",
                           COLUMNS(AS_TEXT(jid), AS_TEXT(minion)), position, err);
}

struct value *jobs_job_of(struct database *database, struct arena *arena, const struct arrival *arrival,
                          struct error *err)
{
    const struct value *rows = database_rows(database, arena, "SELECT job FROM jobs WHERE jid = ?",
                                             COLUMNS(AS_TEXT(arrival->jid)), err);
    struct value *job = rows && rows->count ? rows->items[0]->items[0] : value_map(arena);

    if (!rows)
        map_set_text(job, JOBS_DAMAGED, err->text);
    return rows || database_met_damage(err) ? job : NULL;
}
