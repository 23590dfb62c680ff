#include "store/usual_pillar.h"

#include <time.h>

#include "common/base/log.h"
#include "store/minions.h"

enum {
    /* Between a minion's first request for its pillar and its start event. */
    LONGEST_START_SECONDS = 120,
};

struct value *usual_pillar_environments(struct database *database, struct arena *arena, const char *id,
                                        struct error *err)
{
    const struct value *rows =
        database_rows(database, arena, "SELECT environments FROM usual_environments WHERE minion = ?",
                      COLUMNS(AS_TEXT(id)), err);

    if (!rows)
        return NULL;
    return rows->count ? rows->items[0]->items[0] : value_null();
}

bool usual_pillar_set_environments(struct database *database, const char *id,
                                   const struct value *environments, struct error *err)
{
    return database_run(database,
                        "INSERT INTO usual_environments VALUES (?1, ?2) "
                        "ON CONFLICT DO UPDATE SET environments = ?2 WHERE environments != ?2",
                        COLUMNS(AS_TEXT(id), AS_PACKED(environments)), err);
}

/* Of a minion that has run since before this master knew it, only the plainest request is believed. */
bool usual_pillar_is_of(const struct value *usual, const struct value *asked)
{
    return value_is_none(usual) ? value_is_none(map_get(asked, "pillarenv")) &&
                                      value_is_text(map_get(asked, "saltenv"), "base")
                                : value_equal(usual, asked);
}

bool usual_pillar_forget_other(struct database *database, const char *id, struct error *err)
{
    return database_run(database, "DELETE FROM other_pillars WHERE minion = ?", COLUMNS(AS_TEXT(id)), err);
}

bool usual_pillar_save(struct database *database, const struct value *report, struct error *err)
{
    const char *id = map_cstring(report, "id");
    const struct value *grains = map_get(report, "grains");
    const struct value *pillar = map_get(report, "pillar");
    const struct value *asked = map_get(report, "environments");
    const struct value *says_usual = map_get(report, "is_usual");

    if (!asked)
        return minions_save(database, id, grains, pillar, err);

    const struct value *usual =
        value_truthy(says_usual) ? asked : usual_pillar_environments(database, report->arena, id, err);

    if (!usual && err->code == DATABASE_BAD_ROW) {
        log_error("Forgetting which pillar is the usual one of %s: %s", id, err->text);
        usual = usual_pillar_set_environments(database, id, value_null(), err) ? value_null() : NULL;
    }
    if (!usual || (usual == asked && !usual_pillar_set_environments(database, id, asked, err)))
        return false;
    if (usual_pillar_is_of(usual, asked))
        return usual_pillar_forget_other(database, id, err) &&
               minions_save(database, id, grains, pillar, err);
    return minions_save(database, id, grains, value_null(), err) &&
           (says_usual ||
            database_run(database, "INSERT OR REPLACE INTO other_pillars VALUES (?, ?, ?, ?)",
                         COLUMNS(AS_TEXT(id), AS_PACKED(asked), AS_PACKED(pillar), AS_INT(time(NULL))), err));
}

bool usual_pillar_note_start(struct database *database, const struct value *start, struct error *err)
{
    const char *id = map_cstring(start, "id");
    const struct value *rows = database_rows(
        database, start->arena,
        "SELECT environments, other_pillars.pillar, grains FROM other_pillars JOIN minions ON id = minion "
        "WHERE minion = ? AND at >= ?",
        COLUMNS(AS_TEXT(id), AS_INT(time(NULL) - LONGEST_START_SECONDS)), err);

    if (!rows || !rows->count)
        return rows != NULL;

    struct value *const *row = rows->items[0]->items;

    return usual_pillar_set_environments(database, id, row[0], err) &&
           minions_save(database, id, row[2], row[1], err) && usual_pillar_forget_other(database, id, err);
}
