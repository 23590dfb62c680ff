#include "workers/cluster/peers.h"

#include <math.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/value/print.h"
#include "transport/channel/address.h"
#include "workers/cluster/log_limited.h"
#include "workers/cluster/watch.h"

static const double FIRST_PAUSE = 0.05;
static const double LONGEST_PAUSE = 1;
static const double LOOKUP_SECONDS = 20;

struct peer *peers_get(struct cluster *cluster, const char *name)
{
    struct peer *peer;

    TAILQ_FOREACH(peer, &cluster->peers, link) {
        if (strcmp(peer->name, name) == 0)
            return peer;
    }
    peer = arena_alloc(cluster->arena, sizeof *peer);
    *peer = (struct peer){.cluster = cluster, .name = arena_copy(cluster->arena, bytes_of(name))};
    peer->answers_as = peer->name;
    peer->is_self = strcmp(name, cluster->identity.name) == 0;
    peer->heard_at = cluster->started;
    copy_queue_init(&peer->copies);
    TAILQ_INSERT_TAIL(&cluster->peers, peer, link);
    return peer;
}

void peers_start(struct cluster *cluster)
{
    const struct value *listed = cluster->config->cluster_peers;
    struct master_address address;
    struct error checked_before;

    for (size_t i = 0; i < listed->count; i++) {
        if (address_parse_peer(cluster->arena, cluster->config, value_str(cluster->arena, listed->items[i]),
                               &address, &checked_before))
            peers_get(cluster, address.host)->listed_port = address.port;
    }
}

void peers_stop(struct cluster *cluster)
{
    struct peer *peer;

    TAILQ_FOREACH(peer, &cluster->peers, link)
        task_cancel(peer->lookup);
}

bool peers_is_member(const struct cluster *cluster, const struct member *member)
{
    return member && member->pub && member->stage != STAGE_LEAVING &&
           strcmp(member->name, cluster->identity.name) != 0;
}

double peers_silence(void *owner, const char *name)
{
    return clock_steady() - peers_get(owner, name)->heard_at;
}

bool peers_all_tried(const struct cluster *cluster)
{
    const struct peer *peer;

    TAILQ_FOREACH(peer, &cluster->peers, link) {
        if (peer->listed_port && !peer->is_self && !peer->attempts[LINK_KIND_RAFT].failures &&
            !links_find(cluster, peer->answers_as, LINK_KIND_RAFT))
            return false;
    }
    return true;
}

static void note_failure(struct attempts *attempts)
{
    attempts->is_under_way = false;
    attempts->next_at = clock_steady() + fmin(FIRST_PAUSE * ++attempts->failures, LONGEST_PAUSE);
}

void peers_note_opened(const struct peer_link *link)
{
    struct peer *peer = peers_get(link->cluster, link->hello.name);

    log_info("Connected to the master %s at %s", peer->name, link->address);
    peer->heard_at = clock_steady();
    peer->may_have_missed_data |= link->link_kind == LINK_KIND_DATA;
    /* The peer is back, so the other kind of link need not wait out its pause. */
    for (int link_kind = 0; link_kind < LINK_KIND_COUNT; link_kind++)
        peer->attempts[link_kind].next_at = 0;
    if (link->dialled) {
        link->dialled->answers_as = peer->name;
        link->dialled->attempts[link->link_kind].failures = 0;
    }
    link->cluster->progress.retry_at = 0;
    if (link->link_kind == LINK_KIND_DATA)
        watch_note_return(link->cluster->watch);
    else if (link->cluster->replica)
        proposals_note_link(link->cluster->replica);
}

void peers_note_closed(const struct peer_link *link)
{
    struct peer *peer;

    if (link->dialled)
        note_failure(&link->dialled->attempts[link->link_kind]);
    TAILQ_FOREACH(peer, &link->cluster->peers, link)
        peer->may_have_missed_data |= link->link_kind == LINK_KIND_DATA && link->hello.name &&
                                      strcmp(peer->name, link->hello.name) == 0;
}

static int port_of(const struct peer *peer)
{
    const struct member *member = members_find(peer->cluster->members, peer->name);

    if (peer->listed_port)
        return peer->listed_port;
    return member && member->port ? member->port : peer->cluster->config->cluster_pool_port;
}

/* From `interface`, which is the address that the others' firewalls know. */
static void connect_to(struct peer *peer, enum link_kind link_kind, const char *address)
{
    const char *interface = peer->cluster->config->interface;
    bool same_family =
        interface && address_is_numeric(interface) && !strchr(interface, ':') == !strchr(address, ':');
    struct error err;
    int fd = socket_connect_tcp(address, port_of(peer),
                                &(struct socket_source){same_family ? interface : NULL}, &err);

    if (fd != -1) {
        link_dial(peer->cluster, peer, link_kind, fd, address);
        return;
    }
    log_debug("Cannot reach the master %s: %s", peer->name, err.text);
    note_failure(&peer->attempts[link_kind]);
}

static struct value *look_up(void *context, struct arena *arena, struct error *err)
{
    const struct peer *peer = context;

    return address_resolve(arena, peer->cluster->config, peer->name, err);
}

static bool awaits_address(const struct peer *peer, enum link_kind link_kind)
{
    const struct peer_link *link;

    TAILQ_FOREACH(link, &peer->cluster->links, link) {
        if (link->dialled == peer && link->link_kind == link_kind)
            return false;
    }
    return peer->attempts[link_kind].is_under_way;
}

static void on_looked_up(void *context, const struct value *addresses, const char *failure)
{
    struct peer *peer = context;
    bool found = addresses && addresses->count;
    const char *address = found ? value_cstring(addresses->items[peer->lookups++ % addresses->count]) : NULL;

    peer->lookup = NULL;
    if (!found)
        log_limited(peer->cluster, "Cannot find the master %s: %s", peer->name,
                    failure ? failure : "it has no address");
    for (int link_kind = 0; link_kind < LINK_KIND_COUNT; link_kind++) {
        if (awaits_address(peer, link_kind) && found)
            connect_to(peer, link_kind, address);
        else if (awaits_address(peer, link_kind))
            note_failure(&peer->attempts[link_kind]);
    }
}

static void ensure_link(struct peer *peer, const char *name, enum link_kind link_kind)
{
    struct attempts *attempts = &peer->attempts[link_kind];

    if (peer->is_self || attempts->is_under_way || clock_steady() < attempts->next_at ||
        links_find(peer->cluster, name, link_kind))
        return;
    attempts->is_under_way = true;
    if (address_is_numeric(peer->name))
        connect_to(peer, link_kind, peer->name);
    else if (!peer->lookup)
        peer->lookup = task_start(peer->cluster->loop, LOOKUP_SECONDS, look_up, on_looked_up, peer);
}

void peers_tick(struct cluster *cluster)
{
    struct peer *peer;

    if (cluster->progress.is_removed)
        return;
    /* The list is for finding the cluster. After that, the cluster says who is in it. */
    TAILQ_FOREACH(peer, &cluster->peers, link) {
        if (peer->listed_port && !members_find(cluster->members, cluster->identity.name))
            ensure_link(peer, peer->answers_as, LINK_KIND_RAFT);
    }
    for (size_t i = 0; i < cluster->members.count; i++) {
        const struct member *member = &cluster->members.all[i];

        peer = peers_get(cluster, member->name);
        ensure_link(peer, member->name, LINK_KIND_RAFT);
        if (peers_is_member(cluster, member) && links_find(cluster, member->name, LINK_KIND_RAFT))
            ensure_link(peer, member->name, LINK_KIND_DATA);
    }
}
