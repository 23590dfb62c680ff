#include "store/mine.h"

#include "common/value/print.h"

bool mine_change(struct database *database, const struct value *change, struct error *err)
{
    const char *id = map_cstring(change, "id");
    const char *deleted = map_cstring(change, "delete");
    const struct value *data = map_get(change, "data");
    bool ok = !value_truthy(map_get(change, "clear")) ||
              database_run(database, "DELETE FROM mine WHERE minion = ?", COLUMNS(AS_TEXT(id)), err);

    if (ok && deleted)
        ok = database_run(database, "DELETE FROM mine WHERE minion = ? AND name = ?",
                          COLUMNS(AS_TEXT(id), AS_TEXT(deleted)), err);
    for (size_t i = 0; ok && data && i < data->count; i++) {
        const char *name = value_str(data->arena, data->entries[i].key);

        ok = database_run(database, "INSERT OR REPLACE INTO mine VALUES (?, ?, ?)",
                          COLUMNS(AS_TEXT(id), AS_TEXT(name), AS_PACKED(data->entries[i].value)), err);
    }
    return ok;
}

struct value *mine_of(struct database *database, struct arena *arena, const char *id, struct error *err)
{
    return database_map(database, arena, "SELECT name, entry FROM mine WHERE minion = ?",
                        COLUMNS(AS_TEXT(id)), err);
}
