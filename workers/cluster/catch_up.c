#include "workers/cluster/catch_up.h"

#include "cluster/collect.h"
#include "cluster/minion_data.h"
#include "common/base/clock.h"
#include "transport/rpc/cluster.h"
#include "workers/cluster/log_limited.h"
#include "workers/cluster/peers.h"

static const double RETRY_SECONDS = 5;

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
    peer->may_have_missed_data = true;
    peer->ask_again_at = clock_steady() + RETRY_SECONDS;
    if (links_find(peer->cluster, peer->name, LINK_KIND_DATA))
        log_limited(peer->cluster,
                    "Cannot fetch from %s the jobs and minions' data that this member missed: %s", peer->name,
                    failure);
}

void catch_up_tick(struct cluster *cluster)
{
    struct peer *peer;

    TAILQ_FOREACH(peer, &cluster->peers, link) {
        if (!cluster->progress.is_ready || !peer->may_have_missed_data || peer->is_being_asked ||
            clock_steady() < peer->ask_again_at ||
            !peers_is_member(cluster, members_find(cluster->members, peer->name)) ||
            !links_find(cluster, peer->name, LINK_KIND_DATA))
            continue;
        peer->may_have_missed_data = false;
        peer->is_being_asked = true;
        task_queue_add(&cluster->long_tasks, CLUSTER_BULK_SECONDS, catch_up, on_caught_up, peer);
    }
}

/* With a route, the sender may have left a job to its other owners. */
void catch_up_serve(void *owner, struct ipc_request *request)
{
    const struct peer_link *link = owner;
    struct peer *peer;

    TAILQ_FOREACH(peer, &link->cluster->peers, link)
        peer->may_have_missed_data |= link->cluster->job_ring || strcmp(peer->name, link->hello.name) == 0;
    ipc_reply(request, NULL);
}
