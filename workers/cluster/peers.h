/* The other masters that this one knows of, and keeping a link to each. */
#pragma once

#include "workers/cluster/copy_queue.h"
#include "workers/cluster/link.h"

struct attempts {
    bool is_under_way;
    unsigned failures; /* in a row */
    double next_at;
};

/* A peer is never freed while the worker runs: only the operator and trusted masters add names. */
struct peer {
    TAILQ_ENTRY(peer) link;
    struct cluster *cluster;
    const char *name;
    int listed_port;        /* from cluster_peers; 0 if it is not there */
    const char *answers_as; /* the name of the master that was last reached there */
    bool is_self;
    struct attempts attempts[LINK_KIND_COUNT];
    struct task *lookup;
    unsigned lookups;
    double heard_at;

    bool may_have_missed_data; /* it may hold jobs and minions' data that this member has missed */
    bool is_being_asked;
    double ask_again_at;
    struct copy_queue copies;
    size_t unstored_bytes; /* of its changes that wait for this member's store */

    const struct noted_event *next_event; /* the first that it has not confirmed; NULL for none */
    uint64_t events_in_flight_to;         /* 0 if none are */
    double events_sent_at;
    struct ipc_request *held_events; /* its batch that waits for room on this member's bus; or NULL */
    int64_t events_epoch;            /* of those that it sends */
    uint64_t events_taken;
};

void peers_start(struct cluster *cluster);
void peers_stop(struct cluster *cluster);
/* Adds the peer if it is new. */
NEVER_NULL struct peer *peers_get(struct cluster *cluster, const char *name);
/* Whether `member`, which may be NULL, has started, and is neither this member nor leaving. */
bool peers_is_member(const struct cluster *cluster, const struct member *member);
/* For how many seconds that peer has not been heard. The owner is the cluster. */
double peers_silence(void *owner, const char *name);
/* Whether each of cluster_peers has answered, or failed to. */
bool peers_all_tried(const struct cluster *cluster);
/* Dials the peers that lack a link. */
void peers_tick(struct cluster *cluster);

/* For link.c. */
void peers_note_opened(const struct peer_link *link);
void peers_note_closed(const struct peer_link *link);
