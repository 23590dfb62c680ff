#include "workers/scheduler/entries.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/log.h"
#include "common/config/drop_in.h"
#include "common/format/msgpack.h"

/* Each is a map by name. In the last two, None marks a deletion. */
struct layers {
    struct arena *arena;
    struct value *pillar;
    struct value *saved;
    struct value *unsaved;
};

struct entries {
    const struct config *config;
    const char *key;
    const char *file_name;
    struct layers layers;
};

static struct value *copy_of_map(struct arena *arena, const struct value *map)
{
    return value_is(map, VALUE_MAP) ? value_copy(arena, map) : value_map(arena);
}

static struct layers layers_of(const struct value *pillar, const struct value *saved,
                               const struct value *unsaved)
{
    struct arena *arena = arena_new();

    return (struct layers){arena, copy_of_map(arena, pillar), copy_of_map(arena, saved),
                           copy_of_map(arena, unsaved)};
}

static const char *notes_path(struct arena *arena, const struct config *config, const char *key)
{
    return arena_printf(arena, "%s/minion_%s_changes", config->sock_dir, key);
}

static void note_changes(const struct entries *table)
{
    struct arena *arena = arena_new();
    struct value *notes = value_map(arena);
    struct error err;

    map_set(notes, "saved", table->layers.saved);
    map_set(notes, "unsaved", table->layers.unsaved);
    if (!file_replace_unsynced(notes_path(arena, table->config, table->key), msgpack_pack(arena, notes), 0600,
                               &err))
        log_error("Changes to the %s would not outlive this worker: %s", table->key, err.text);
    arena_free(arena);
}

static void adopt(struct entries *table, struct layers layers)
{
    arena_free(table->layers.arena);
    table->layers = layers;
}

struct entries *entries_open(const struct config *config, const char *key, const char *file_name)
{
    struct entries *table = xmalloc(sizeof *table);
    struct arena *arena = arena_new();
    struct bytes packed;
    struct error none_yet;
    const struct value *notes = file_read(arena, notes_path(arena, config, key), &packed, &none_yet)
                                    ? msgpack_unpack(arena, packed, &none_yet)
                                    : NULL;

    *table = (struct entries){config, key, file_name,
                              layers_of(NULL, map_get(notes, "saved"), map_get(notes, "unsaved"))};
    arena_free(arena);
    return table;
}

void entries_close(struct entries *table)
{
    arena_free(table->layers.arena);
    free(table);
}

bool entries_forget_changes(const struct config *config, const char *key, struct error *err)
{
    const char *path = notes_path(config->arena, config, key);

    return unlink(path) == 0 || errno == ENOENT || error_errno(err, "cannot delete %s", path);
}

/* A Salt minion saves jobs of its own, whose names start with two underscores. Brine has other means. */
static void lay_over(struct value *entries, const struct value *layer)
{
    for (size_t i = 0; value_is(layer, VALUE_MAP) && i < layer->count; i++) {
        const struct entry *entry = &layer->entries[i];

        if (value_is_none(entry->value))
            map_delete(entries, entry->key);
        else if (!bytes_starts_with(value_content(entry->key), BYTES("__")))
            map_put(entries, entry->key, entry->value);
    }
}

static struct value *lasting_entries(const struct entries *table, struct arena *arena,
                                     const struct layers *layers)
{
    struct value *entries = value_map(arena);

    lay_over(entries, map_get(table->config->values, table->key));
    lay_over(entries, layers->saved);
    return entries;
}

struct value *entries_describe(const struct entries *table, struct arena *arena)
{
    struct value *description = value_map(arena);
    struct value *all = value_map(arena);
    struct value *own = lasting_entries(table, arena, &table->layers);

    lay_over(own, table->layers.unsaved);
    lay_over(all, table->layers.pillar);
    map_update(all, own);
    map_set(description, "all", all);
    map_set(description, "pillar", table->layers.pillar);
    map_set(description, "own", own);
    map_set(description, "saved", lasting_entries(table, arena, &table->layers));
    return description;
}

struct value *entries_all(const struct entries *table, struct arena *arena)
{
    return map_get(entries_describe(table, arena), "all");
}

void entries_set_pillar(struct entries *table, const struct value *pillar)
{
    const struct value *entries = map_get(pillar, table->key);

    if (value_truthy(entries) && entries->type != VALUE_MAP)
        log_error("The pillar's %s is left out: it is a %s, not a map", table->key, value_type_name(entries));
    adopt(table, layers_of(entries, table->layers.saved, table->layers.unsaved));
}

void entries_reloaded(struct entries *table)
{
    adopt(table, layers_of(table->layers.pillar, NULL, table->layers.unsaved));
    note_changes(table);
}

/* The configuration's entries go too, since a drop-in replaces the main file's setting whole. */
static bool write_drop_in(const struct entries *table, const struct layers *layers, struct error *err)
{
    struct arena *arena = arena_new();
    bool ok = drop_in_write(table->config, table->file_name, table->key,
                            lasting_entries(table, arena, layers), err);

    arena_free(arena);
    return ok;
}

static bool commit(struct entries *table, struct layers changed, bool persist, struct error *err)
{
    if (persist && !write_drop_in(table, &changed, err)) {
        arena_free(changed.arena);
        return false;
    }
    adopt(table, changed);
    note_changes(table);
    return true;
}

bool entries_put(struct entries *table, const char *name, const struct value *entry, bool persist,
                 struct error *err)
{
    struct layers changed = layers_of(table->layers.pillar, table->layers.saved, table->layers.unsaved);

    map_remove(changed.unsaved, name);
    map_set(persist ? changed.saved : changed.unsaved, name, value_copy(changed.arena, entry));
    return commit(table, changed, persist, err);
}

const char *entries_save(struct entries *table, struct arena *arena, struct error *err)
{
    struct layers changed = layers_of(table->layers.pillar, table->layers.saved, NULL);

    map_update(changed.saved, value_copy(changed.arena, table->layers.unsaved));
    return commit(table, changed, true, err) ? drop_in_path(arena, table->config, table->file_name) : NULL;
}
