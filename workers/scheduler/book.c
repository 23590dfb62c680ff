#include "workers/scheduler/book.h"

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

struct book {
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

static void note_changes(const struct book *book)
{
    struct arena *arena = arena_new();
    struct value *notes = value_map(arena);
    struct error err;

    map_set(notes, "saved", book->layers.saved);
    map_set(notes, "unsaved", book->layers.unsaved);
    if (!file_replace_unsynced(notes_path(arena, book->config, book->key), msgpack_pack(arena, notes), 0600,
                               &err))
        log_error("Changes to the %s would not outlive this worker: %s", book->key, err.text);
    arena_free(arena);
}

static void adopt(struct book *book, struct layers layers)
{
    arena_free(book->layers.arena);
    book->layers = layers;
}

struct book *book_open(const struct config *config, const char *key, const char *file_name)
{
    struct book *book = xmalloc(sizeof *book);
    struct arena *arena = arena_new();
    struct bytes packed;
    struct error none_yet;
    const struct value *notes = file_read(arena, notes_path(arena, config, key), &packed, &none_yet)
                                    ? msgpack_unpack(arena, packed, &none_yet)
                                    : NULL;

    *book = (struct book){config, key, file_name,
                          layers_of(NULL, map_get(notes, "saved"), map_get(notes, "unsaved"))};
    arena_free(arena);
    return book;
}

void book_close(struct book *book)
{
    arena_free(book->layers.arena);
    free(book);
}

bool book_forget_changes(const struct config *config, const char *key, struct error *err)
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

static struct value *lasting_entries(const struct book *book, struct arena *arena,
                                     const struct layers *layers)
{
    struct value *entries = value_map(arena);

    lay_over(entries, map_get(book->config->values, book->key));
    lay_over(entries, layers->saved);
    return entries;
}

struct value *book_describe(const struct book *book, struct arena *arena)
{
    struct value *description = value_map(arena);
    struct value *all = value_map(arena);
    struct value *own = lasting_entries(book, arena, &book->layers);

    lay_over(own, book->layers.unsaved);
    lay_over(all, book->layers.pillar);
    map_update(all, own);
    map_set(description, "all", all);
    map_set(description, "pillar", book->layers.pillar);
    map_set(description, "own", own);
    map_set(description, "saved", lasting_entries(book, arena, &book->layers));
    return description;
}

struct value *book_entries(const struct book *book, struct arena *arena)
{
    return map_get(book_describe(book, arena), "all");
}

void book_set_pillar(struct book *book, const struct value *pillar)
{
    const struct value *entries = map_get(pillar, book->key);

    if (value_truthy(entries) && entries->type != VALUE_MAP)
        log_error("The pillar's %s is left out: it is a %s, not a map", book->key, value_type_name(entries));
    adopt(book, layers_of(entries, book->layers.saved, book->layers.unsaved));
}

void book_reloaded(struct book *book)
{
    adopt(book, layers_of(book->layers.pillar, NULL, book->layers.unsaved));
    note_changes(book);
}

/* The configuration's entries go too, since a drop-in replaces the main file's setting whole. */
static bool write_drop_in(const struct book *book, const struct layers *layers, struct error *err)
{
    struct arena *arena = arena_new();
    bool ok =
        drop_in_write(book->config, book->file_name, book->key, lasting_entries(book, arena, layers), err);

    arena_free(arena);
    return ok;
}

static bool commit(struct book *book, struct layers draft, bool persist, struct error *err)
{
    if (persist && !write_drop_in(book, &draft, err)) {
        arena_free(draft.arena);
        return false;
    }
    adopt(book, draft);
    note_changes(book);
    return true;
}

bool book_put(struct book *book, const char *name, const struct value *entry, bool persist, struct error *err)
{
    struct layers draft = layers_of(book->layers.pillar, book->layers.saved, book->layers.unsaved);

    map_remove(draft.unsaved, name);
    map_set(persist ? draft.saved : draft.unsaved, name, value_copy(draft.arena, entry));
    return commit(book, draft, persist, err);
}

const char *book_save(struct book *book, struct arena *arena, struct error *err)
{
    struct layers draft = layers_of(book->layers.pillar, book->layers.saved, NULL);

    map_update(draft.saved, value_copy(draft.arena, book->layers.unsaved));
    return commit(book, draft, true, err) ? drop_in_path(arena, book->config, book->file_name) : NULL;
}
