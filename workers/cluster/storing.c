#include "workers/cluster/storing.h"

#include "common/base/clock.h"
#include "store/cluster/ask.h"
#include "store/cluster/collect.h"
#include "store/cluster/minion_data.h"
#include "workers/cluster/complaint.h"
#include "workers/cluster/gather.h"
#include "workers/cluster/peers.h"

static const double OWNER_SECONDS = 2;
static const double RETRY_SECONDS = 5;

struct write {
    struct cluster *cluster;
    struct ipc_request *request;
    struct peer *from; /* NULL if it is this member's own */
};

static struct write *write_new(struct cluster *cluster, struct ipc_request *request, struct peer *from)
{
    struct write *write = arena_alloc(request->arena, sizeof *write);

    *write = (struct write){cluster, request, from};
    return write;
}

/* It is acknowledged once it is durable here. A member that misses it fetches it later. */
static void on_stored_for_all(void *context, const struct value *result, const char *failure)
{
    const struct write *write = context;

    if (result)
        tell_fellows(write->cluster, write->request->op, write->request->body);
    ipc_relay(write->request, result, failure);
}

static void store_for_all(struct cluster *cluster, struct ipc_request *request)
{
    ipc_call(cluster->store, request->op, request->body, on_stored_for_all,
             write_new(cluster, request, NULL));
}

static void on_owners_asked(void *context, const struct value *answers)
{
    const struct write *write = context;
    struct ipc_request *request = write->request;
    const struct value *result = NULL;

    /* For a return, the result says whether it is new; it is if any owner finds so. */
    for (size_t i = 0; i < answers->count; i++) {
        const struct value *own = map_get(answers->entries[i].value, "result");

        result = own && !value_truthy(result) ? own : result;
    }
    if (result)
        ipc_reply(request, result);
    else if (write->cluster->store)
        ipc_call(write->cluster->store, request->op, request->body, ipc_relay, request);
    else
        ipc_refuse(request, "the master is stopping");
}

void storing_serve_job(void *owner, struct ipc_request *request)
{
    struct cluster *cluster = owner;

    if (!cluster->job_ring) {
        store_for_all(cluster, request);
        return;
    }

    const struct value *job =
        strcmp(request->op, "save_job") == 0 ? map_get(request->body, "job") : request->body;
    const struct value *owners =
        ring_owners(request->arena, cluster->job_ring, value_content(map_get(job, "jid")));
    struct gather *gather = gather_new(cluster, on_owners_asked, write_new(cluster, request, NULL));

    cluster->jobs_left_to_owners += !list_contains(owners, map_get(cluster->view, "node_id"));
    for (size_t i = 0; i < owners->count; i++) {
        const char *name = value_cstring(owners->items[i]);
        bool is_self = strcmp(name, cluster->identity.name) == 0;

        gather_call(gather, name, is_self ? cluster->store : links_ipc(cluster, name, TRACK_DATA),
                    request->op, request->body);
    }
    gather_wait(gather, OWNER_SECONDS);
}

void storing_serve_minion_data(void *owner, struct ipc_request *request)
{
    map_set_int((struct value *)request->body, "stamp", clock_unix_micros());
    store_for_all(owner, request);
}

static void on_stored_for_peer(void *context, const struct value *result, const char *failure)
{
    const struct write *write = context;

    write->from->has_news |= !result;
    ipc_relay(write->request, result, failure);
}

void storing_serve_peer(void *owner, struct ipc_request *request)
{
    const struct link *link = owner;
    struct cluster *cluster = link->cluster;

    ipc_call(cluster->store, request->op, request->body, on_stored_for_peer,
             write_new(cluster, request, peers_get(cluster, link->card.name)));
}

/* Runs in a child. */
static struct value *catch_up(void *context, struct arena *arena UNUSED, struct error *err)
{
    const struct peer *peer = context;
    const struct cluster *cluster = peer->cluster;
    bool ok = minion_data_catch_up(cluster->config, peer->name, err) &&
              collect_jobs(cluster->config, &(struct collection){peer->name, cluster->job_ring}, err);

    return ok ? value_null() : NULL;
}

static void on_caught_up(void *context, const struct value *result, const char *failure)
{
    struct peer *peer = context;

    peer->is_being_asked = false;
    if (result)
        return;
    peer->has_news = true;
    peer->ask_again_at = clock_steady() + RETRY_SECONDS;
    if (links_find(peer->cluster, peer->name, TRACK_DATA))
        complain(peer->cluster, "Cannot fetch from %s the jobs and minions' data that this member missed: %s",
                 peer->name, failure);
}

void storing_tend(struct cluster *cluster)
{
    struct peer *peer;

    TAILQ_FOREACH(peer, &cluster->peers, link) {
        if (!cluster->progress.is_ready || !peer->has_news || peer->is_being_asked ||
            clock_steady() < peer->ask_again_at ||
            !peers_is_fellow(cluster, seats_find(cluster->seats, peer->name)) ||
            !links_find(cluster, peer->name, TRACK_DATA))
            continue;
        peer->has_news = false;
        peer->is_being_asked = true;
        lane_add(&cluster->long_errands, CLUSTER_BULK_SECONDS, catch_up, on_caught_up, peer);
    }
}
