#include "store/minions_index.h"

enum {
    /* Replaced values stay in the arena, so this bounds them too. */
    LARGEST_INDEX = 48 << 20,
};

struct part {
    const char *query;
    struct value *revisions; /* {key: the database's revision when it was last read} */
    struct value *minions;   /* {id: {key: value}, or None} */
};

#define CHANGED(column)                                                                                      \
    "SELECT id, " column " != x'c0', msgpack_field(" column ", ?) AS \"a key of " column                     \
    "\" FROM minions WHERE revision > ?"

static struct {
    struct arena *arena;
    int64_t removals; /* a deleted row leaves no trace but this count */
    struct part parts[TARGET_DATA_COUNT];
} kept = {.parts = {[TARGET_GRAINS] = {CHANGED("grains")}, [TARGET_PILLAR] = {CHANGED("pillar")}}};

static void start_afresh(int64_t removals)
{
    arena_free(kept.arena);
    kept.arena = arena_new();
    kept.removals = removals;
    for (struct part *part = kept.parts; part < kept.parts + TARGET_DATA_COUNT; part++) {
        part->revisions = value_map(kept.arena);
        part->minions = value_map(kept.arena);
    }
}

/* The field comes in a list of one, so that None is told from absence. */
static void take_row(struct part *part, const struct value *key, struct value *const *row)
{
    struct value *data = map_find(part->minions, row[0]);

    if (!value_truthy(row[1]) || value_is_none(data)) {
        data = value_truthy(row[1]) ? value_map(kept.arena) : value_null();
        map_put(part->minions, value_copy(kept.arena, row[0]), data);
    }
    if (data->type != VALUE_MAP)
        return;
    if (value_is_none(row[2]))
        map_delete(data, key);
    else if (!map_find(data, key) || !value_is_string(row[2]->items[0]) ||
             !value_equal(map_find(data, key), row[2]->items[0]))
        map_put(data, key, value_copy(kept.arena, row[2]->items[0]));
}

static bool update_key(struct database *database, struct part *part, const struct value *wanted,
                       int64_t revision, struct error *err)
{
    int64_t since = value_whole(map_find(part->revisions, wanted), -1);

    if (since == revision)
        return true;

    struct arena *scratch = arena_new();
    const struct value *key = value_copy(kept.arena, wanted);
    const struct value *rows = database_rows(database, scratch, part->query,
                                             COLUMNS(AS_TEXT(value_cstring(key)), AS_INT(since)), err);

    for (size_t i = 0; rows && i < rows->count; i++)
        take_row(part, key, rows->items[i]->items);
    if (rows)
        map_put(part->revisions, key, value_int(kept.arena, revision));
    arena_free(scratch);
    return rows != NULL;
}

bool minions_index_update(struct database *database, const struct target *target, struct error *err)
{
    struct arena *scratch = arena_new();
    const struct value *rows =
        database_rows(database, scratch, "SELECT revision, removals FROM minions_clock", NULL, err);
    bool ok =
        rows && (rows->count || error_set(err, "the database's table minions_clock is damaged: it is empty"));
    int64_t revision = ok ? rows->items[0]->items[0]->integer : 0;

    if (ok && (!kept.arena || kept.removals != rows->items[0]->items[1]->integer))
        start_afresh(rows->items[0]->items[1]->integer);
    arena_free(scratch);
    for (int data = 0; data < TARGET_DATA_COUNT; data++) {
        const struct value *keys = target_top_keys(target, data);

        for (size_t i = 0; ok && i < keys->count; i++)
            ok = update_key(database, &kept.parts[data], keys->items[i], revision, err);
    }
    return ok;
}

void minions_index_find(struct target_subject *subject)
{
    subject->grains = map_get(kept.parts[TARGET_GRAINS].minions, subject->id);
    subject->pillar = map_get(kept.parts[TARGET_PILLAR].minions, subject->id);
}

void minions_index_trim(void)
{
    if (kept.arena && arena_size(kept.arena) > LARGEST_INDEX)
        start_afresh(kept.removals);
}
