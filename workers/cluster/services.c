/* Every request that the cluster worker serves, by who may send it. */
#include "workers/cluster/bootstrap.h"
#include "workers/cluster/catch_up.h"
#include "workers/cluster/feed.h"
#include "workers/cluster/link.h"
#include "workers/cluster/membership.h"
#include "workers/cluster/minion_keys.h"
#include "workers/cluster/peer_tasks.h"
#include "workers/cluster/publisher_proxy.h"
#include "workers/cluster/rings.h"
#include "workers/cluster/store_proxy.h"
#include "workers/cluster/tokens.h"
#include "workers/cluster/view.h"

/* This master's own workers and commands. */
static const struct ipc_op local_ops[] = {
    {"view", view_serve},
    {"ask_peers", peer_tasks_serve_ask_peers},
    {"offer_key", minion_keys_serve_offer},
    {"change_keys", minion_keys_serve_change},
    {"find_token", tokens_serve_find},
    {"change_token", tokens_serve_change},
    {"remove_peer", membership_serve_remove},
    {"ring_create", rings_serve_create},
    {"ring_destroy", rings_serve_destroy},
    {"ring_set", rings_serve_set},
    {"route", rings_serve_route},
    {"publish", publisher_proxy_serve_publish},
    {"minions", publisher_proxy_serve_minions},
    {"heard", publisher_proxy_serve_heard},
    {"save_job", store_proxy_serve_job},
    {"save_return", store_proxy_serve_job},
    {"save_minion", store_proxy_serve_minion_data},
    {"admit_minion", store_proxy_serve_minion_data},
    {"start_minion", store_proxy_serve_minion_data},
    {"change_mine", store_proxy_serve_minion_data},
    {"clear_minions", store_proxy_serve_minion_data},
    {"save_resources", store_proxy_serve_minion_data},
    {0},
};

const struct ipc_service local_service = {local_ops};

static void serve_ping(void *owner UNUSED, struct ipc_request *request)
{
    ipc_reply(request, NULL);
}

static void serve_raft(void *owner, struct ipc_request *request)
{
    const struct peer_link *link = owner;

    if (link->cluster->replica)
        replica_receive(link->cluster->replica, link->hello.name, request->body);
    ipc_reply(request, NULL);
}

#define AS_OP(op, ...) {op, peer_tasks_serve},

/* A master whose handshake has succeeded. */
static const struct ipc_op peer_ops[] = {
    {"raft", serve_raft},
    {"ping", serve_ping},
    {"events", feed_serve_events},
    {"standing", bootstrap_serve_status},
    {"admit", membership_serve_admit},
    {"publish", publisher_proxy_serve_peer},
    {"delivered", publisher_proxy_serve_peer},
    {"heard", publisher_proxy_serve_peer},
    {"minions", publisher_proxy_serve_peer},
    {"save_job", store_proxy_serve_peer},
    {"save_return", store_proxy_serve_peer},
    {"save_minion", store_proxy_serve_peer},
    {"admit_minion", store_proxy_serve_peer},
    {"start_minion", store_proxy_serve_peer},
    {"change_mine", store_proxy_serve_peer},
    {"clear_minions", store_proxy_serve_peer},
    {"save_resources", store_proxy_serve_peer},
    {"catch_up", catch_up_serve},
    PEER_TASKS(AS_OP){0},
};

const struct ipc_service peer_service = {peer_ops};
