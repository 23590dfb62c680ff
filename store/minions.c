#include "store/minions.h"

#include "common/base/clock.h"
#include "store/mine.h"
#include "store/minions_index.h"
#include "store/pki/keys.h"

#define NEXT_REVISION "(SELECT revision + 1 FROM minions_clock)"

/* After a statement that gives the rows that it changes the next revision. */
static bool advance_clock(struct database *database, struct error *err)
{
    return !database_changes(database) ||
           database_run(database, "UPDATE minions_clock SET revision = revision + 1", NULL, err);
}

/* It makes the row anew, in case that is damaged or gone. */
bool minions_invalidate_indexes(struct database *database, struct error *err)
{
    int64_t latest;

    return database_number(
               database,
               "SELECT max(revision) FROM (SELECT revision FROM minions_clock UNION ALL "
               "SELECT max(revision) FROM minions WHERE revision < '') WHERE typeof(revision) = 'integer'",
               NULL, &latest, err) &&
           database_run(database, "DELETE FROM minions_clock", NULL, err) &&
           database_run(database, "INSERT INTO minions_clock VALUES (?, ?)",
                        COLUMNS(AS_INT(latest), AS_INT(clock_unix_micros())), err);
}

/* Data that is as it was is not written, which spares the commit its fsync. */
static bool save(struct database *database, const char *id, const struct value *grains,
                 const struct value *pillar, bool keeps_pillar, struct error *err)
{
    return database_run(database,
                        "INSERT INTO minions VALUES (?1, ?2, ?3, " NEXT_REVISION ") "
                        "ON CONFLICT DO UPDATE SET grains = ?2, pillar = iif(?4, pillar, ?3), revision = "
                        "excluded.revision "
                        "WHERE grains != ?2 OR (NOT ?4 AND pillar != ?3)",
                        COLUMNS(AS_TEXT(id), AS_PACKED(grains), AS_PACKED(pillar), AS_INT(keeps_pillar)),
                        err) &&
           advance_clock(database, err);
}

bool minions_save(struct database *database, const char *id, const struct value *grains,
                  const struct value *pillar, struct error *err)
{
    return save(database, id, grains, pillar, value_is_none(pillar), err);
}

bool minions_replace(struct database *database, const char *id, const struct value *grains,
                     const struct value *pillar, struct error *err)
{
    return save(database, id, grains, pillar, false, err);
}

bool minions_clear(struct database *database, const struct value *order, struct error *err)
{
    const struct value *ids = map_get(order, "ids");
    struct value *change = MAP_PICK(order->arena, order, "clear", "delete");
    bool ok = true;

    for (size_t i = 0; ok && value_is(ids, VALUE_LIST) && i < ids->count; i++) {
        map_set(change, "id", ids->items[i]);
        ok =
            database_run(database,
                         "UPDATE minions SET grains = iif(?, x'c0', grains), pillar = iif(?, x'c0', pillar), "
                         "revision = " NEXT_REVISION " WHERE id = ?",
                         COLUMNS(AS_INT(value_truthy(map_get(order, "grains"))),
                                 AS_INT(value_truthy(map_get(order, "pillar"))),
                                 AS_TEXT(value_cstring(ids->items[i]))),
                         err) &&
            advance_clock(database, err) && mine_change(database, change, err);
    }
    return ok;
}

bool minions_keep_only(struct database *database, const struct value *ids, struct error *err)
{
    struct arena *arena = arena_new();
    struct value *stored = database_map(
        database, arena,
        "SELECT key, 0 FROM (SELECT id AS key FROM minions UNION SELECT minion FROM mine "
        "UNION SELECT minion FROM stamps UNION SELECT minion FROM resources) WHERE typeof(key) = 'text'",
        NULL, err);
    bool ok = stored != NULL;

    for (size_t i = 0; ok && i < ids->count; i++)
        map_put(stored, ids->items[i], value_bool(true));
    for (size_t i = 0; ok && i < stored->count; i++) {
        const struct column *id = COLUMNS(AS_TEXT(value_cstring(stored->entries[i].key)));

        ok = value_truthy(stored->entries[i].value) ||
             (database_run(database, "DELETE FROM minions WHERE id = ?", id, err) &&
              database_run(database, "UPDATE minions_clock SET removals = removals + 1", NULL, err) &&
              database_run(database, "DELETE FROM resources WHERE minion = ?", id, err) &&
              database_run(database, "DELETE FROM usual_environments WHERE minion = ?", id, err) &&
              database_run(database, "DELETE FROM other_pillars WHERE minion = ?", id, err) &&
              database_run(database, "DELETE FROM stamps WHERE minion = ?", id, err) &&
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
        database, arena,
        "SELECT iif(?, grains, x'c0') AS grains, iif(?, pillar, x'c0') AS pillar FROM minions WHERE id = ?",
        COLUMNS(AS_INT(grains), AS_INT(pillar), AS_TEXT(subject->id)), err);

    if (rows && rows->count) {
        struct value *const *row = rows->items[0]->items;

        subject->grains = value_is_none(row[0]) ? NULL : row[0];
        subject->pillar = value_is_none(row[1]) ? NULL : row[1];
    }
    return rows != NULL;
}

bool minions_subject(struct database *database, struct arena *arena, const char *id,
                     struct target_subject *subject, struct error *err)
{
    *subject = (struct target_subject){id};

    bool ok = read_subject(database, arena, true, true, subject, err);

    subject->pillar_is_unknown = !subject->pillar;
    return ok;
}

struct minion_matcher {
    const struct target *target;
    enum unknown_data unknown;
    struct database *database; /* NULL if the id is enough */
    bool indexed;
    struct arena *scratch;
    struct value *matched;
};

static bool consider(struct minion_matcher *matching, const struct value *id, struct error *err)
{
    struct target_subject subject = {id->text.data};
    bool grains = target_needs_grains(matching->target);
    bool pillar = target_needs_pillar(matching->target);

    if (matching->indexed) {
        minions_index_find(&subject);
    } else if (matching->database) {
        arena_reset(matching->scratch);
        if (!read_subject(matching->database, matching->scratch, grains, pillar, &subject, err))
            return false;
    }

    bool unknown = (grains && value_is_none(subject.grains)) || (pillar && value_is_none(subject.pillar));
    bool is_tested = !unknown || matching->unknown == UNKNOWN_GRAINS_ARE_EMPTY;

    subject.pillar_is_unknown = value_is_none(subject.pillar);
    if (is_tested ? target_matches(matching->target, &subject) : matching->unknown == UNKNOWN_DATA_MATCHES)
        list_append(matching->matched, value_copy(matching->matched->arena, id));
    return true;
}

static bool open_data(struct minion_matcher *matching, const struct config *config, struct error *err)
{
    const struct target *target = matching->target;

    if (!target_needs_data(target))
        return true;
    matching->database = database_open_to_read(config, err);
    matching->indexed = target_top_keys(target, TARGET_GRAINS) && target_top_keys(target, TARGET_PILLAR);
    return matching->database && database_run(matching->database, "BEGIN", NULL, err) &&
           (!matching->indexed || minions_index_update(matching->database, target, err));
}

struct value *minions_matching(struct arena *arena, const struct config *config, const struct target *target,
                               enum unknown_data unknown, struct error *err)
{
    const struct value *accepted = keys_accepted(config, err);
    struct minion_matcher matching = {target, unknown, .scratch = arena_new(), .matched = value_list(arena)};
    bool ok = accepted && open_data(&matching, config, err);

    for (size_t i = 0; ok && i < accepted->count; i++)
        ok = consider(&matching, accepted->items[i], err);
    database_close(matching.database);
    arena_free(matching.scratch);
    minions_index_trim();
    return ok ? matching.matched : NULL;
}
