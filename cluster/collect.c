#include "cluster/collect.h"

#include <stdlib.h>
#include <time.h>

#include "cluster/job_batch.h"
#include "common/config/cluster.h"
#include "transport/rpc/cluster.h"

struct value *collect_serve_inventory(struct arena *arena, const struct config *config,
                                      const struct value *body, struct error *err)
{
    return job_batch_inventory(arena, config, value_content(map_get(body, "after")).data,
                               value_whole(map_get(body, "since"), 0), err);
}

static struct value *ask_for_page(struct arena *arena, const struct config *config, const char *peer,
                                  const char *after, struct error *err)
{
    struct value *body = value_map(arena);

    map_set_text(body, "after", after);
    /* What has expired here must not come back. */
    if (config->keep_jobs_seconds > 0)
        map_set_int(body, "since", time(NULL) - (int64_t)config->keep_jobs_seconds);

    struct value *page = cluster_ask_peer(
        arena, config, &(struct peer_question){peer, "job_inventory", body, CLUSTER_BULK_SECONDS}, err);

    return !page || page->type == VALUE_MAP || error_set(err, "its inventory is malformed") ? page : NULL;
}

static struct value *jobs_that_differ(struct arena *arena, const struct config *config,
                                      const struct ring *ring, const struct value *page, struct error *err)
{
    const struct value *self = value_text(arena, config_member_name(arena, config->id));
    struct database *database = database_open_to_read(config, err);
    struct value *jids = database ? value_list(arena) : NULL;

    for (size_t i = 0; jids && i < page->count; i++) {
        struct bytes jid = value_content(page->entries[i].key);

        if (ring && !ring_is_owner(ring, jid, self))
            continue;

        const struct value *own = job_batch_summary(database, arena, jid.data, err);

        if (!own)
            jids = NULL;
        else if (!value_equal(own, page->entries[i].value))
            list_append(jids, page->entries[i].key);
    }
    database_close(database);
    return jids;
}

static bool fetch(const struct config *config, const char *peer, const struct value *jids, struct error *err)
{
    struct arena *arena = arena_new();
    struct value *order = value_map(arena);
    bool ok = true;

    map_set(order, "jids", jids);
    while (ok && order) {
        struct arena *next = arena_new();
        const struct value *batch = cluster_ask_peer(
            next, config, &(struct peer_question){peer, "export_jobs", order, CLUSTER_BULK_SECONDS}, err);

        ok = batch && cluster_ask_store(next, config, "import_jobs", batch, err);
        order = map_get(batch, "rest");
        arena_free(arena);
        arena = next;
    }
    arena_free(arena);
    return ok;
}

bool collect_jobs(const struct config *config, struct collection *collection, struct error *err)
{
    struct arena *arena = arena_new();
    char *after = xstrdup("");
    bool ok = true;

    while (ok && after) {
        const struct value *page = ask_for_page(arena, config, collection->peer, after, err);
        const struct value *jids = page ? jobs_that_differ(arena, config, collection->ring, page, err) : NULL;

        ok = jids && (!jids->count || fetch(config, collection->peer, jids, err));
        collection->jobs += ok ? jids->count : 0;
        free(after);
        after = ok && page->count ? xstrdup(value_content(page->entries[page->count - 1].key).data) : NULL;
        arena_reset(arena);
    }
    arena_free(arena);
    return ok;
}
