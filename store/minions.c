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

/* Unpacking is most of the cost, so what is not wanted is left out. */
static bool read_subject(struct database *database, struct arena *arena, bool grains, bool pillar,
                         struct target_subject *subject, struct error *err)
{
    const struct value *rows = database_rows(
        database, arena, "SELECT iif(?, grains, NULL), iif(?, pillar, NULL) FROM minions WHERE id = ?",
        COLUMNS(AS_INT(grains), AS_INT(pillar), AS_TEXT(subject->id)), err);

    if (rows && rows->count) {
        subject->grains = rows->items[0]->items[0];
        subject->pillar = rows->items[0]->items[1];
    }
    return rows != NULL;
}

bool minions_subject(struct database *database, struct arena *arena, const char *id,
                     struct target_subject *subject, struct error *err)
{
    *subject = (struct target_subject){id};
    return read_subject(database, arena, true, true, subject, err);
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
    const struct target *target = matching->target;

    arena_reset(matching->scratch);
    if (matching->database &&
        !read_subject(matching->database, matching->scratch, target_needs_grains(target),
                      target_needs_pillar(target), &subject, err))
        return false;

    bool unknown = matching->database && !subject.grains;

    if (unknown ? matching->unknown == UNKNOWN_DATA_MATCHES : target_matches(target, &subject))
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
