#include "workers/cluster/peers.h"

#include <math.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/value/print.h"
#include "transport/channel/address.h"
#include "workers/cluster/complaint.h"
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

bool peers_is_fellow(const struct cluster *cluster, const struct seat *seat)
{
    return seat && seat->pub && seat->stage != STAGE_LEAVING &&
           strcmp(seat->name, cluster->identity.name) != 0;
}

double peers_silence(void *owner, const char *name)
{
    return clock_steady() - peers_get(owner, name)->heard_at;
}

bool peers_all_tried(const struct cluster *cluster)
{
    const struct peer *peer;

    TAILQ_FOREACH(peer, &cluster->peers, link) {
        if (peer->listed_port && !peer->is_self && !peer->attempts[TRACK_RAFT].failures &&
            !links_find(cluster, peer->answers_as, TRACK_RAFT))
            return false;
    }
    return true;
}

static void note_failure(struct attempts *attempts)
{
    attempts->is_under_way = false;
    attempts->next_at = clock_steady() + fmin(FIRST_PAUSE * ++attempts->failures, LONGEST_PAUSE);
}

void peers_note_opened(const struct link *link)
{
    struct peer *peer = peers_get(link->cluster, link->card.name);

    log_info("Connected to the master %s at %s", peer->name, link->address);
    peer->heard_at = clock_steady();
    peer->has_news |= link->track == TRACK_DATA;
    /* It is back, so the other track need not wait out its pause. */
    for (int track = 0; track < TRACK_COUNT; track++)
        peer->attempts[track].next_at = 0;
    if (link->dialled) {
        link->dialled->answers_as = peer->name;
        link->dialled->attempts[link->track].failures = 0;
    }
    link->cluster->progress.retry_at = 0;
    if (link->track == TRACK_DATA)
        watch_note_return(link->cluster->watch);
    else if (link->cluster->replica)
        proposals_note_link(link->cluster->replica);
}

void peers_note_closed(const struct link *link)
{
    struct peer *peer;

    if (link->dialled)
        note_failure(&link->dialled->attempts[link->track]);
    TAILQ_FOREACH(peer, &link->cluster->peers, link)
        peer->has_news |=
            link->track == TRACK_DATA && link->card.name && strcmp(peer->name, link->card.name) == 0;
}

static int port_of(const struct peer *peer)
{
    const struct seat *seat = seats_find(peer->cluster->seats, peer->name);

    if (peer->listed_port)
        return peer->listed_port;
    return seat && seat->port ? seat->port : peer->cluster->config->cluster_pool_port;
}

/* From `interface`, which is the address that the others' firewalls know. */
static void connect_to(struct peer *peer, enum track track, const char *address)
{
    const char *interface = peer->cluster->config->interface;
    bool same_family =
        interface && address_is_numeric(interface) && !strchr(interface, ':') == !strchr(address, ':');
    struct error err;
    int fd = socket_connect_tcp(address, port_of(peer),
                                &(struct socket_source){same_family ? interface : NULL}, &err);

    if (fd != -1) {
        link_dial(peer->cluster, peer, track, fd, address);
        return;
    }
    log_debug("Cannot reach the master %s: %s", peer->name, err.text);
    note_failure(&peer->attempts[track]);
}

static struct value *look_up(void *context, struct arena *arena, struct error *err)
{
    const struct peer *peer = context;

    return address_resolve(arena, peer->cluster->config, peer->name, err);
}

static bool awaits_address(const struct peer *peer, enum track track)
{
    const struct link *link;

    TAILQ_FOREACH(link, &peer->cluster->links, link) {
        if (link->dialled == peer && link->track == track)
            return false;
    }
    return peer->attempts[track].is_under_way;
}

static void on_looked_up(void *context, const struct value *addresses, const char *failure)
{
    struct peer *peer = context;
    bool found = addresses && addresses->count;
    const char *address = found ? value_cstring(addresses->items[peer->lookups++ % addresses->count]) : NULL;

    peer->lookup = NULL;
    if (!found)
        complain(peer->cluster, "Cannot find the master %s: %s", peer->name,
                 failure ? failure : "it has no address");
    for (int track = 0; track < TRACK_COUNT; track++) {
        if (awaits_address(peer, track) && found)
            connect_to(peer, track, address);
        else if (awaits_address(peer, track))
            note_failure(&peer->attempts[track]);
    }
}

static void ensure_link(struct peer *peer, const char *name, enum track track)
{
    struct attempts *attempts = &peer->attempts[track];

    if (peer->is_self || attempts->is_under_way || clock_steady() < attempts->next_at ||
        links_find(peer->cluster, name, track))
        return;
    attempts->is_under_way = true;
    if (address_is_numeric(peer->name))
        connect_to(peer, track, peer->name);
    else if (!peer->lookup)
        peer->lookup = task_start(peer->cluster->loop, LOOKUP_SECONDS, look_up, on_looked_up, peer);
}

void peers_tend(struct cluster *cluster)
{
    struct peer *peer;

    if (cluster->progress.is_expelled)
        return;
    /* The list is for finding the cluster. After that, the cluster says who is in it. */
    TAILQ_FOREACH(peer, &cluster->peers, link) {
        if (peer->listed_port && !seats_find(cluster->seats, cluster->identity.name))
            ensure_link(peer, peer->answers_as, TRACK_RAFT);
    }
    for (size_t i = 0; i < cluster->seats.count; i++) {
        const struct seat *seat = &cluster->seats.all[i];

        peer = peers_get(cluster, seat->name);
        ensure_link(peer, seat->name, TRACK_RAFT);
        if (peers_is_fellow(cluster, seat) && links_find(cluster, seat->name, TRACK_RAFT))
            ensure_link(peer, seat->name, TRACK_DATA);
    }
}
