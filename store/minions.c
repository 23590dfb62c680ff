#include "store/minions.h"

#include "store/keys.h"

bool minions_save(struct database *database, const char *id, const struct value *grains,
                  const struct value *pillar, struct error *err)
{
    return database_run(
        database,
        "INSERT INTO minions VALUES (?1, ?2, ?3) "
        "ON CONFLICT DO UPDATE SET grains = ?2, pillar = iif(?4, pillar, ?3)",
        COLUMNS(AS_TEXT(id), AS_PACKED(grains), AS_PACKED(pillar), AS_INT(value_is_none(pillar))), err);
}

bool minions_keep_only(struct database *database, const struct value *ids, struct error *err)
{
    struct arena *arena = arena_new();
    struct value *stored = database_map(
        database, arena, "SELECT id, 0 FROM minions UNION SELECT minion, 0 FROM mine", NULL, err);
    bool ok = stored != NULL;

    for (size_t i = 0; ok && i < ids->count; i++)
        map_put(stored, ids->items[i], value_bool(true));
    for (size_t i = 0; ok && i < stored->count; i++) {
        const struct column *id = COLUMNS(AS_TEXT(value_cstring(stored->entries[i].key)));

        ok = value_truthy(stored->entries[i].value) ||
             (database_run(database, "DELETE FROM minions WHERE id = ?", id, err) &&
              database_run(database, "DELETE FROM mine WHERE minion = ?", id, err));
    }
    arena_free(arena);
    return ok;
}

struct value *minions_grains(struct database *database, struct arena *arena, struct error *err)
{
    return database_map(database, arena, "SELECT id, grains FROM minions ORDER BY id", NULL, err);
}

struct value *minions_pillars(struct database *database, struct arena *arena, struct error *err)
{
    return database_map(database, arena, "SELECT id, pillar FROM minions ORDER BY id", NULL, err);
}

struct matching {
    const struct target *target;
    enum unknown_data unknown;
    struct database *database; /* NULL if the id is enough */
    struct arena *scratch;
    struct value *matched;
};

static bool consider(struct matching *matching, const struct value *id, struct error *err)
{
    struct target_subject subject = {value_cstring(id)};
    const struct value *rows = NULL;

    arena_reset(matching->scratch);
    if (matching->database) {
        rows = database_rows(matching->database, matching->scratch,
                             "SELECT iif(?, grains, NULL), iif(?, pillar, NULL) FROM minions WHERE id = ?",
                             COLUMNS(AS_INT(target_needs_grains(matching->target)),
                                     AS_INT(target_needs_pillar(matching->target)), AS_TEXT(subject.id)),
                             err);
        if (!rows)
            return false;
    }
    if (rows && rows->count) {
        subject.grains = rows->items[0]->items[0];
        subject.pillar = rows->items[0]->items[1];
    }
    if (rows && !rows->count ? matching->unknown == UNKNOWN_DATA_MATCHES
                             : target_matches(matching->target, &subject))
        list_append(matching->matched, id);
    return true;
}

struct value *minions_matching(struct arena *arena, const struct config *config, const struct target *target,
                               enum unknown_data unknown, struct error *err)
{
    const struct value *accepted = keys_list(arena, config, KEY_ACCEPTED, err);
    struct matching matching = {target, unknown, NULL, arena_new(), value_list(arena)};
    bool ok = accepted != NULL;

    if (ok && (target_needs_grains(target) || target_needs_pillar(target))) {
        matching.database = database_open_to_read(config, err);
        ok = matching.database && database_run(matching.database, "BEGIN", NULL, err);
    }
    for (size_t i = 0; ok && i < accepted->count; i++)
        ok = consider(&matching, accepted->items[i], err);
    database_close(matching.database);
    arena_free(matching.scratch);
    list_sort(matching.matched);
    return ok ? matching.matched : NULL;
}
