#include "cluster/shed.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "cluster/job_batch.h"
#include "cluster/ring.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/config/cluster.h"
#include "common/format/msgpack.h"
#include "transport/rpc/cluster.h"

struct shed_state {
    const struct config *config;
    const struct value *self;
    const struct ring *ring;
    const struct value *nodes;
    const struct value *placement; /* what two members must agree on, to shed at once */
    bool dry_run;
    struct value *unconfirmed; /* {owner: why} */
    int64_t dropped;
    int64_t seen;
};

/*
 * While a member sheds, it locks this file, which holds its placement. By two different rings, two members
 * could each take the other for a job's owner, and both drop it.
 */
static int open_lock(struct arena *arena, const struct config *config, struct error *err)
{
    const char *path = path_join(arena, config->sock_dir, "master_shed.lock");
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);

    return fd != -1 || error_errno(err, "cannot open %s", path) ? fd : -1;
}

static bool take_lock(int lock, struct bytes placement, struct error *err)
{
    return (flock(lock, LOCK_EX) == 0 && ftruncate(lock, 0) == 0 && write_all(lock, placement)) ||
           error_errno(err, "cannot lock out other sheds");
}

struct value *shed_serve_handover(struct arena *arena, const struct config *config, const struct value *body,
                                  struct error *err)
{
    int lock = open_lock(arena, config, err);
    if (lock == -1)
        return NULL;

    struct buffer own = {0};
    bool agrees =
        flock(lock, LOCK_SH | LOCK_NB) == 0 ||
        (read_all(lock, &own) && bytes_equal(buffer_bytes(&own), value_content(map_get(body, "placement"))));
    struct value *stored = agrees || error_set(err, "it is itself shedding, by another ring")
                               ? cluster_ask_store(arena, config, "import_jobs", body, err)
                               : NULL;

    buffer_free(&own);
    close(lock);
    return stored;
}

static bool hand_over(const struct shed_state *shed, const char *owner, const struct value *jids,
                      struct error *err)
{
    struct arena *arena = arena_new();
    struct value *order = value_map(arena);
    bool ok = true;

    map_set(order, "jids", jids);
    while (ok && order) {
        struct arena *next = arena_new();
        struct value *batch = job_batch_export(next, shed->config, order, err);
        struct peer_question question = {owner, "hand_over_jobs", batch, CLUSTER_BULK_SECONDS};

        order = batch ? map_remove(batch, "rest") : NULL;
        if (batch)
            map_set(batch, "placement", shed->placement);
        ok = batch && cluster_ask_peer(next, shed->config, &question, err);
        arena_free(arena);
        arena = next;
    }
    arena_free(arena);
    return ok;
}

/* Takes the jobs that `owner` does not confirm out of `going`. */
static struct value *confirmed_by(struct shed_state *shed, const struct value *owner,
                                  const struct value *going)
{
    struct arena *arena = going->arena;
    struct value *its_own = value_list(arena);
    struct value *others = value_map(arena);
    struct error err;

    for (size_t i = 0; i < going->count; i++) {
        if (ring_is_owner(shed->ring, going->entries[i].key->text, owner))
            list_append(its_own, going->entries[i].key);
        else
            map_put(others, going->entries[i].key, going->entries[i].value);
    }
    if (map_find(shed->unconfirmed, owner))
        return others;
    if (!its_own->count || hand_over(shed, value_cstring(owner), its_own, &err))
        return (struct value *)going;
    map_set_text(shed->unconfirmed, value_cstring(owner), err.text);
    return others;
}

static bool shed_page(struct shed_state *shed, const struct value *page, struct error *err)
{
    struct value *going = value_map(page->arena);

    for (size_t i = 0; i < page->count; i++) {
        struct entry job = page->entries[i];

        if (!value_is_none(job.value) && !ring_is_owner(shed->ring, job.key->text, shed->self))
            map_put(going, job.key, job.value);
    }
    shed->seen += page->count;
    if (shed->dry_run) {
        shed->dropped += going->count;
        return true;
    }
    for (size_t i = 0; i < shed->nodes->count; i++)
        going = confirmed_by(shed, shed->nodes->items[i], going);

    const struct value *dropped = cluster_ask_store(page->arena, shed->config, "drop_jobs", going, err);

    shed->dropped += dropped ? dropped->integer : 0;
    return dropped != NULL;
}

static bool shed_all_pages(struct shed_state *shed, struct error *err)
{
    struct arena *arena = arena_new();
    char *after = xstrdup("");
    int lock = open_lock(arena, shed->config, err);
    bool ok = lock != -1 && (shed->dry_run || take_lock(lock, shed->placement->text, err));

    while (ok && after) {
        const struct value *page = job_batch_inventory(arena, shed->config, after, 0, err);

        ok = page && shed_page(shed, page, err);
        free(after);
        after = ok && page->count ? xstrdup(page->entries[page->count - 1].key->text.data) : NULL;
        arena_reset(arena);
    }
    free(after);
    if (lock != -1)
        close(lock);
    arena_free(arena);
    return ok;
}

static const char *record_path(struct arena *arena, const struct config *config)
{
    return arena_printf(arena, "%s/shed-%s.p", config->cachedir, config_member_name(arena, config->id));
}

static bool keep_record(struct arena *arena, const struct config *config, const struct value *result,
                        const char *source, struct error *err)
{
    struct value *record = value_copy(arena, result);

    map_set_text(record, "source", source);
    map_set(record, "updated_at", value_float(arena, (double)clock_unix_micros() / 1e6));
    return file_replace(record_path(arena, config), msgpack_pack(arena, record), 0600, err);
}

struct value *shed_last(struct arena *arena, const struct config *config, struct error *err)
{
    struct bytes packed;

    if (!file_read(arena, record_path(arena, config), &packed, err))
        return err->code == ENOENT ? value_null() : NULL;
    return msgpack_unpack(arena, packed, err);
}

/* NULL if there is none. */
static const char *reason_to_skip(struct arena *arena, const struct value *ring, const char *name,
                                  const struct value *self)
{
    if (!value_is_text(map_get(ring, "status"), "active"))
        return arena_printf(arena, "there is no active ring %s", name);
    if (!list_contains(map_get(ring, "nodes"), self))
        return arena_printf(arena, "%s is not in the ring %s", value_cstring(self), name);
    return NULL;
}

struct value *shed_run(struct arena *arena, const struct config *config, struct cluster_shed order,
                       const char *source, struct error *err)
{
    const struct value *view = cluster_ask(arena, config, "view", NULL, err);
    if (!view)
        return NULL;

    const char *name = order.ring;
    const struct value *ring = map_get(map_get(view, "rings"), name);
    struct shed_state shed = {config, map_get(view, "node_id"), .unconfirmed = value_map(arena)};
    const char *reason = reason_to_skip(arena, ring, name, shed.self);
    struct value *result = value_map(arena);

    shed.dry_run = order.dry_run;
    if (!reason) {
        shed.ring = ring_new(arena, ring);
        shed.nodes = map_get(ring, "nodes");
        shed.placement = value_bytes(arena, msgpack_pack(arena, MAP_PICK(arena, ring, "nodes", "replicas")));
        if (!shed_all_pages(&shed, err))
            return NULL;
    }
    map_set_text(result, "status", reason ? "skipped" : "ok");
    if (reason)
        map_set_text(result, "reason", reason);
    map_set_text(result, "ring", name);
    map_set_int(result, "dropped", shed.dropped);
    map_set_int(result, "kept", shed.seen - shed.dropped);
    map_set_int(result, "subbanks_dropped", shed.dropped);
    map_set(result, "dry_run", value_bool(shed.dry_run));
    if (shed.unconfirmed->count)
        map_set(result, "unconfirmed", shed.unconfirmed);
    return keep_record(arena, config, result, source, err) ? result : NULL;
}

struct value *shed_serve(struct arena *arena, const struct config *config, const struct value *body,
                         struct error *err)
{
    struct cluster_shed order;

    return cluster_shed_unpack(body, &order, err) ? shed_run(arena, config, order, "peer_request", err)
                                                  : NULL;
}
