#include "workers/cluster/mirror.h"

#include <stdlib.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "workers/cluster/identity.h"
#include "workers/common/accepted.h"

static const double TURN_SECONDS = 0.01;

struct mirror {
    struct cluster *cluster;
    bool has_started;
    uint64_t noted; /* the version up to which rows are in the queue, or done */

    struct arena *arena;
    struct value *queue;  /* of [table, key] */
    struct value *queued; /* {[table, key]: whether it is still to do} */
    size_t next;
    bool withdrew; /* an accepted key, since the queue was last empty */
};

static void empty_queue(struct mirror *mirror)
{
    arena_reset(mirror->arena);
    mirror->queue = value_list(mirror->arena);
    mirror->queued = value_map(mirror->arena);
    mirror->next = 0;
}

struct mirror *mirror_new(struct cluster *cluster)
{
    struct mirror *mirror = xmalloc(sizeof *mirror);

    *mirror = (struct mirror){cluster, .arena = arena_new()};
    empty_queue(mirror);
    return mirror;
}

void mirror_free(struct mirror *mirror)
{
    arena_free(mirror->arena);
    free(mirror);
}

void mirror_start(struct mirror *mirror)
{
    mirror->has_started = true;
    mirror_note_changes(mirror);
}

static struct value *place_of(struct arena *arena, const char *table, const char *key)
{
    struct value *place = value_list(arena);

    list_append_text(place, table);
    list_append_text(place, key);
    place->tuple = true;
    return place;
}

void mirror_note_changes(struct mirror *mirror)
{
    const struct replica *replica = mirror->cluster->replica;

    if (!mirror->has_started)
        return;
    for (const struct row *row = ledger_since(&replica->ledger, mirror->noted); row;
         row = TAILQ_NEXT(row, by_version)) {
        if (keys_state_of_folder(row->table) == KEY_STATE_COUNT && strcmp(row->table, SEATS_TABLE) != 0)
            continue;

        const struct value *place = place_of(mirror->arena, row->table, row->key);

        list_append(mirror->queue, place);
        map_put(mirror->queued, place, value_bool(true));
    }
    mirror->noted = replica->applied;
}

static bool write_row(struct mirror *mirror, const struct row *row, bool *changed, struct error *err)
{
    const struct config *config = mirror->cluster->config;
    enum key_state state = keys_state_of_folder(row->table);
    struct arena *arena = arena_new();
    const struct value *value = row_value(arena, row);
    bool ok = true;

    *changed = false;
    if (state != KEY_STATE_COUNT)
        ok = keys_mirror(config, state, row->key, value_content(value), changed, err);
    else if (!value)
        ok = peer_key_delete(config, row->key, err);
    else if (map_cstring(value, "pub"))
        ok = peer_key_write(config, row->key, map_cstring(value, "pub"), err);
    mirror->withdrew |= state == KEY_ACCEPTED && !value;
    arena_free(arena);
    return ok;
}

/* Returns whether a key's file was changed. */
static bool follow(struct mirror *mirror, const char *table, const char *key)
{
    const struct row *row = ledger_find(&mirror->cluster->replica->ledger, table, key);
    struct error err;
    bool changed = false;

    if (row && !write_row(mirror, row, &changed, &err))
        worker_fail(mirror->cluster->worker, err.text);
    return changed;
}

static void follow_if_queued(struct mirror *mirror, const struct value *place)
{
    if (!value_truthy(map_find(mirror->queued, place)))
        return;
    map_put(mirror->queued, place, value_bool(false));
    follow(mirror, value_cstring(place->items[0]), value_cstring(place->items[1]));
}

void mirror_work(struct mirror *mirror)
{
    struct cluster *cluster = mirror->cluster;
    double end = clock_steady() + TURN_SECONDS;

    if (!mirror_has_work(mirror))
        return;
    while (mirror_has_work(mirror) && clock_steady() < end)
        follow_if_queued(mirror, mirror->queue->items[mirror->next++]);
    if (mirror_has_work(mirror))
        return;
    empty_queue(mirror);
    if (mirror->withdrew)
        accepted_keep_only(cluster->config, cluster->publisher, cluster->store);
    mirror->withdrew = false;
}

bool mirror_has_work(const struct mirror *mirror)
{
    return mirror->next < mirror->queue->count;
}

bool mirror_is_current(const struct mirror *mirror)
{
    return mirror->has_started && !mirror_has_work(mirror);
}

const struct value *mirror_read(struct mirror *mirror, struct arena *arena, enum key_state state,
                                const char *id)
{
    struct bytes pem;
    struct error absent;

    if (!mirror->has_started)
        return NULL;
    follow_if_queued(mirror, place_of(arena, keys_folder_name(state), id));
    return keys_read(arena, mirror->cluster->config, state, id, &pem, &absent) && pem.len
               ? value_string(arena, pem)
               : NULL;
}

void mirror_repair(struct mirror *mirror, const char *id)
{
    struct arena *arena = arena_new();

    for (int state = 0; mirror->has_started && state < KEY_STATE_COUNT; state++) {
        const char *folder = keys_folder_name(state);

        if (!mirror_read(mirror, arena, state, id) && follow(mirror, folder, id))
            log_warning("Put back %s/%s, which the cluster still holds: only brine-key deletes a key", folder,
                        id);
    }
    arena_free(arena);
}
