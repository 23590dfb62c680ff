#include "workers/cluster/key_files.h"

#include <stdlib.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "workers/cluster/identity.h"
#include "workers/common/accepted.h"

static const double TURN_SECONDS = 0.01;

struct key_files {
    struct cluster *cluster;
    bool has_started;
    uint64_t noted; /* the version up to which rows are in the queue, or done */

    struct arena *arena;
    struct value *queue;  /* of [table, key] */
    struct value *queued; /* {[table, key]: whether it is still to do} */
    size_t next;
    bool withdrew; /* an accepted key, since the queue was last empty */
};

static void empty_queue(struct key_files *key_files)
{
    arena_reset(key_files->arena);
    key_files->queue = value_list(key_files->arena);
    key_files->queued = value_map(key_files->arena);
    key_files->next = 0;
}

struct key_files *key_files_new(struct cluster *cluster)
{
    struct key_files *key_files = xmalloc(sizeof *key_files);

    *key_files = (struct key_files){cluster, .arena = arena_new()};
    empty_queue(key_files);
    return key_files;
}

void key_files_free(struct key_files *key_files)
{
    arena_free(key_files->arena);
    free(key_files);
}

void key_files_start(struct key_files *key_files)
{
    key_files->has_started = true;
    key_files_note_changes(key_files);
}

static struct value *place_of(struct arena *arena, const char *table, const char *key)
{
    struct value *place = value_list(arena);

    list_append_text(place, table);
    list_append_text(place, key);
    place->tuple = true;
    return place;
}

void key_files_note_changes(struct key_files *key_files)
{
    const struct replica *replica = key_files->cluster->replica;

    if (!key_files->has_started)
        return;
    for (const struct row *row = kv_since(&replica->kv, key_files->noted); row;
         row = TAILQ_NEXT(row, by_version)) {
        if (keys_state_of_dir(row->table) == KEY_STATE_COUNT && strcmp(row->table, MEMBERS_TABLE) != 0)
            continue;

        const struct value *place = place_of(key_files->arena, row->table, row->key);

        list_append(key_files->queue, place);
        map_put(key_files->queued, place, value_bool(true));
    }
    key_files->noted = replica->applied;
}

static bool write_row(struct key_files *key_files, const struct row *row, bool *changed, struct error *err)
{
    const struct config *config = key_files->cluster->config;
    enum key_state state = keys_state_of_dir(row->table);
    struct arena *arena = arena_new();
    const struct value *value = row_value(arena, row);
    bool ok = true;

    *changed = false;
    if (state != KEY_STATE_COUNT)
        ok = keys_write_exactly(config, state, row->key, value_content(value), changed, err);
    else if (!value)
        ok = peer_key_delete(config, row->key, err);
    else if (map_cstring(value, "pub"))
        ok = peer_key_write(config, row->key, map_cstring(value, "pub"), err);
    key_files->withdrew |= state == KEY_ACCEPTED && !value;
    arena_free(arena);
    return ok;
}

/* Returns whether a key's file was changed. */
static bool follow(struct key_files *key_files, const char *table, const char *key)
{
    const struct row *row = kv_find(&key_files->cluster->replica->kv, table, key);
    struct error err;
    bool changed = false;

    if (row && !write_row(key_files, row, &changed, &err))
        worker_fail(key_files->cluster->worker, err.text);
    return changed;
}

static void follow_if_queued(struct key_files *key_files, const struct value *place)
{
    if (!value_truthy(map_find(key_files->queued, place)))
        return;
    map_put(key_files->queued, place, value_bool(false));
    follow(key_files, value_cstring(place->items[0]), value_cstring(place->items[1]));
}

void key_files_work(struct key_files *key_files)
{
    struct cluster *cluster = key_files->cluster;
    double end = clock_steady() + TURN_SECONDS;

    if (!key_files_has_work(key_files))
        return;
    while (key_files_has_work(key_files) && clock_steady() < end)
        follow_if_queued(key_files, key_files->queue->items[key_files->next++]);
    if (key_files_has_work(key_files))
        return;
    empty_queue(key_files);
    if (key_files->withdrew)
        accepted_keep_only(cluster->config, cluster->publisher, cluster->store);
    key_files->withdrew = false;
}

bool key_files_has_work(const struct key_files *key_files)
{
    return key_files->next < key_files->queue->count;
}

bool key_files_is_current(const struct key_files *key_files)
{
    return key_files->has_started && !key_files_has_work(key_files);
}

const struct value *key_files_read(struct key_files *key_files, struct arena *arena, enum key_state state,
                                   const char *id)
{
    struct bytes pem;
    struct error absent;

    if (!key_files->has_started)
        return NULL;
    follow_if_queued(key_files, place_of(arena, keys_dir_name(state), id));
    return keys_read(arena, key_files->cluster->config, state, id, &pem, &absent) && pem.len
               ? value_string(arena, pem)
               : NULL;
}

void key_files_repair(struct key_files *key_files, const char *id)
{
    struct arena *arena = arena_new();

    for (int state = 0; key_files->has_started && state < KEY_STATE_COUNT; state++) {
        const char *dir = keys_dir_name(state);

        if (!key_files_read(key_files, arena, state, id) && follow(key_files, dir, id))
            log_warning("Put back %s/%s, which the cluster still holds: only brine-key deletes a key", dir,
                        id);
    }
    arena_free(arena);
}
