#include "store/salt_cache.h"

#include <errno.h>

#include "common/base/file.h"
#include "common/base/log.h"
#include "common/format/msgpack.h"
#include "store/mine.h"
#include "store/minions.h"
#include "store/pki/keys.h"

/* A map, or NULL. */
static const struct value *read_entry(struct arena *arena, const char *path)
{
    struct bytes packed;
    struct error err;
    bool is_read = file_read(arena, path, &packed, &err);
    const struct value *entry = is_read ? msgpack_unpack(arena, packed, &err) : NULL;

    if (!entry && (is_read || err.code != ENOENT))
        log_warning("Passed over Salt's cached %s: %s", path, err.text);
    if (entry && entry->count == 2 && map_get(entry, "_expires"))
        entry = map_get(entry, "data");
    return value_is(entry, VALUE_MAP) ? entry : NULL;
}

/*
 * Salt 3008 has a directory for each kind. Earlier releases have one for each minion, with grains and pillar
 * in one file.
 */
static const struct value *find(struct arena *arena, const char *cachedir, const char *id, const char *kind)
{
    const struct value *entry = read_entry(arena, arena_printf(arena, "%s/%s/%s.p", cachedir, kind, id));

    if (entry)
        return entry;
    if (strcmp(kind, "mine") == 0)
        return read_entry(arena, arena_printf(arena, "%s/minions/%s/mine.p", cachedir, id));
    return map_get(read_entry(arena, arena_printf(arena, "%s/minions/%s/data.p", cachedir, id)), kind);
}

static bool adopt_minion(struct database *database, struct arena *arena, const char *cachedir, const char *id,
                         struct error *err)
{
    const struct value *grains = find(arena, cachedir, id, "grains");
    const struct value *pillar = find(arena, cachedir, id, "pillar");
    const struct value *mine = find(arena, cachedir, id, "mine");
    struct value *change = value_map(arena);

    if (value_is(grains, VALUE_MAP) &&
        !minions_save(database, id, grains, value_is(pillar, VALUE_MAP) ? pillar : NULL, err))
        return false;
    if (!mine)
        return true;
    map_set_text(change, "id", id);
    map_set(change, "data", mine);
    return mine_change(database, change, err);
}

static bool adopt_all(struct database *database, struct arena *arena, const struct config *config,
                      struct error *err)
{
    const struct value *ids = keys_list(arena, config, KEY_ACCEPTED, err);
    struct arena *scratch = arena_new();
    bool ok = ids && database_run(database, "BEGIN IMMEDIATE", NULL, err);

    for (size_t i = 0; ok && i < ids->count; i++) {
        ok = adopt_minion(database, scratch, config->cachedir, value_cstring(ids->items[i]), err);
        arena_reset(scratch);
    }
    arena_free(scratch);
    return ok && database_run(database, "COMMIT", NULL, err);
}

static bool salt_has_cached(struct arena *arena, const struct config *config)
{
    return dir_exists(path_join(arena, config->cachedir, "grains")) ||
           dir_exists(path_join(arena, config->cachedir, "minions"));
}

bool salt_cache_adopt(struct database *database, const struct config *config, struct error *err)
{
    struct arena *arena = arena_new();
    bool ok = true;

    if (config->minion_data_cache && salt_has_cached(arena, config)) {
        const struct value *fresh =
            database_rows(database, arena, "SELECT 1 FROM minions_clock WHERE revision = 0", NULL, err);

        ok = fresh && (!fresh->count || adopt_all(database, arena, config, err));
    }
    arena_free(arena);
    return ok;
}
