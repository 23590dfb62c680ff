#include "cluster/minion_data.h"

#include "common/base/log.h"
#include "store/mine.h"
#include "store/minions.h"
#include "store/resources.h"
#include "store/usual_pillar.h"
#include "transport/rpc/cluster.h"

enum {
    RECORDS_AT_ONCE = 50,
};

enum {
    AT_ID,
    AT_PART,
    AT_STAMP,
};

/* A damaged stamp counts as none. */
#define IS_SOUND "typeof(at) = 'integer'"

/* What was stored before the master became a member has no stamp, and counts as the earliest. */
#define ALL_STAMPS                                                                                           \
    "SELECT minion, part, at FROM stamps WHERE " IS_SOUND " UNION ALL SELECT id, '" PART_FACTS               \
    "', 0 FROM minions "                                                                                     \
    "UNION ALL SELECT minion, '" PART_MINE "', 0 FROM mine "                                                 \
    "UNION ALL SELECT minion, '" PART_RESOURCES "', 0 FROM resources"

static bool stamp_one(struct database *database, const char *id, const char *part, int64_t stamp,
                      struct error *err)
{
    return database_run(database,
                        "INSERT INTO stamps VALUES (?, ?, ?3) ON CONFLICT DO UPDATE SET at = ?3 WHERE at < "
                        "?3 OR NOT " IS_SOUND,
                        COLUMNS(AS_TEXT(id), AS_TEXT(part), AS_INT(stamp)), err);
}

bool minion_data_stamp(struct database *database, const char *id, const char *part, int64_t stamp,
                       struct error *err)
{
    return !stamp || stamp_one(database, id, part, stamp, err);
}

/* `is_later` is also true if this member has nothing of that part. */
static bool compare_stamp(struct database *database, const struct value *id, const struct value *part,
                          const struct value *stamp, bool *is_later, struct error *err)
{
    struct arena *arena = arena_new();
    const struct value *rows =
        database_rows(database, arena, "SELECT at FROM stamps WHERE minion = ? AND part = ? AND " IS_SOUND,
                      COLUMNS(AS_TEXT(value_content(id).data), AS_TEXT(value_content(part).data)), err);

    *is_later = rows && value_is(stamp, VALUE_INT) &&
                (!rows->count || rows->items[0]->items[0]->integer < stamp->integer);
    arena_free(arena);
    return rows != NULL;
}

static bool import_record(struct database *database, struct value *record, struct error *err)
{
    const char *id = map_cstring(record, "id");
    const char *part = map_cstring(record, "part");
    bool is_later = false;

    if (id && part &&
        !compare_stamp(database, map_get(record, "id"), map_get(record, "part"), map_get(record, "stamp"),
                       &is_later, err))
        return false;
    if (!is_later)
        return true;

    int64_t stamp = map_get(record, "stamp")->integer;

    map_set(record, "clear", value_bool(true));
    if (strcmp(part, PART_MINE) == 0)
        return mine_change(database, record, err) && stamp_one(database, id, part, stamp, err);
    if (strcmp(part, PART_RESOURCES) == 0)
        return resources_replace(database, record, NULL, err) && stamp_one(database, id, part, stamp, err);
    if (value_truthy(map_get(record, "environments")) &&
        !usual_pillar_set_environments(database, id, map_get(record, "environments"), err))
        return false;
    return minions_replace(database, id, map_get(record, "grains"), map_get(record, "pillar"), err) &&
           stamp_one(database, id, PART_FACTS, stamp, err);
}

bool minion_data_import(struct database *database, const struct value *records, struct error *err)
{
    bool ok = true;

    for (size_t i = 0; ok && value_is(records, VALUE_LIST) && i < records->count; i++)
        ok = import_record(database, records->items[i], err);
    return ok;
}

struct value *minion_data_serve_stamps(struct arena *arena, const struct config *config,
                                       const struct value *body UNUSED, struct error *err)
{
    struct database *database = database_open_to_read(config, err);
    struct value *stamps =
        database
            ? database_rows(database, arena,
                            "SELECT minion, part, max(at) FROM (" ALL_STAMPS ") GROUP BY 1, 2", NULL, err)
            : NULL;

    database_close(database);
    return stamps;
}

static bool is_stamp_row(const struct value *row)
{
    return value_is(row, VALUE_LIST) && row->count > AT_STAMP && value_cstring(row->items[AT_ID]);
}

static struct value *read_record(struct database *database, struct arena *arena, const struct value *row,
                                 struct error *err)
{
    const char *id = value_cstring(row->items[AT_ID]);
    struct value *record = value_map(arena);
    struct target_subject subject;

    map_set(record, "id", row->items[AT_ID]);
    map_set(record, "part", row->items[AT_PART]);
    map_set(record, "stamp", row->items[AT_STAMP]);
    if (value_is_text(row->items[AT_PART], PART_MINE)) {
        const struct value *entries = database_map(
            database, arena, "SELECT name, entry FROM mine WHERE minion = ?", COLUMNS(AS_TEXT(id)), err);

        if (entries)
            map_set(record, "data", entries);
        return entries ? record : NULL;
    }
    if (value_is_text(row->items[AT_PART], PART_RESOURCES)) {
        const struct value *resources = resources_of(database, arena, id, err);

        if (resources)
            map_set(record, "resources", resources);
        return resources ? record : NULL;
    }

    const struct value *environments = usual_pillar_environments(database, arena, id, err);

    if (!environments || !minions_subject(database, arena, id, &subject, err))
        return NULL;
    map_set(record, "environments", environments);
    map_set(record, "grains", subject.grains ? subject.grains : value_null());
    map_set(record, "pillar", subject.pillar ? subject.pillar : value_null());
    return record;
}

struct value *minion_data_serve_records(struct arena *arena, const struct config *config,
                                        const struct value *wanted, struct error *err)
{
    struct database *database = database_open_to_read(config, err);
    struct value *records = database ? value_list(arena) : NULL;

    for (size_t i = 0; records && value_is(wanted, VALUE_LIST) && i < wanted->count; i++) {
        const struct value *record = is_stamp_row(wanted->items[i])
                                         ? read_record(database, arena, wanted->items[i], err)
                                         : value_null();

        if (record)
            list_append(records, record);
        else if (err->code == DATABASE_BAD_ROW) /* which must not hold up the other minions' */
            log_error("Not passed on to another member: %s", err->text);
        else
            records = NULL;
    }
    database_close(database);
    return records;
}

static struct value *later_than_own(struct arena *arena, const struct config *config,
                                    const struct value *stamps, struct error *err)
{
    struct database *database = database_open_to_read(config, err);
    struct value *later = database ? value_list(arena) : NULL;

    for (size_t i = 0; later && value_is(stamps, VALUE_LIST) && i < stamps->count; i++) {
        const struct value *row = stamps->items[i];
        bool is_later = false;

        if (is_stamp_row(row) && !compare_stamp(database, row->items[AT_ID], row->items[AT_PART],
                                                row->items[AT_STAMP], &is_later, err))
            later = NULL;
        else if (is_later)
            list_append(later, row);
    }
    database_close(database);
    return later;
}

static bool fetch_some(const struct config *config, const char *peer, const struct value *rows, size_t start,
                       struct error *err)
{
    struct arena *arena = arena_new();
    struct value *some = value_list(arena);

    for (size_t i = start; i < rows->count && some->count < RECORDS_AT_ONCE; i++)
        list_append(some, rows->items[i]);

    const struct value *records = cluster_ask_peer(
        arena, config, &(struct peer_question){peer, "minion_records", some, CLUSTER_BULK_SECONDS}, err);
    bool ok = records && cluster_ask_store(arena, config, "import_minions", records, err);

    arena_free(arena);
    return ok;
}

bool minion_data_catch_up(const struct config *config, const char *peer, struct error *err)
{
    struct arena *arena = arena_new();
    const struct value *stamps = cluster_ask_peer(
        arena, config, &(struct peer_question){peer, "minion_stamps", NULL, CLUSTER_BULK_SECONDS}, err);
    const struct value *later = stamps ? later_than_own(arena, config, stamps, err) : NULL;
    bool ok = later != NULL;

    for (size_t start = 0; ok && start < later->count; start += RECORDS_AT_ONCE)
        ok = fetch_some(config, peer, later, start, err);
    arena_free(arena);
    return ok;
}
