/* What the cluster worker's parts share. */
#pragma once

#include <limits.h>

#include "cluster/raft/proposal.h"
#include "cluster/raft/seats.h"
#include "cluster/ring.h"
#include "crypto/rsa.h"
#include "supervisor/worker.h"
#include "transport/io/lane.h"
#include "transport/io/listener.h"
#include "transport/io/timer.h"
#include "transport/ipc/ipc.h"

/* The ledger's tables, beside those of seats.h and one for each folder of minions' keys. */
#define CLUSTER_TABLE "cluster" /* with the rows key, aes and sessions */
#define RINGS_TABLE "rings"
#define ROUTES_TABLE "routes"

enum {
    /* In milliseconds: how long a change waits for a majority. */
    USUAL_PATIENCE = 10000,
    REMEMBERED_COMPLAINTS = 16,
    REMEMBERED_TOKENS = 256,
};

/* This master's key, and the cluster's. */
struct identity {
    const char *name;
    struct rsa_key *key;
    const char *pub;
    const struct value *founders; /* itself and its cluster_peers, sorted */
    struct rsa_key *cluster_key;  /* NULL until it has one */
    struct bytes cluster_pub;     /* the file, byte for byte */
    const char *birth; /* tells the cluster from one that was founded again; NULL until committed */
};

/* How far this member is on the way to serving. */
struct progress {
    bool is_busy; /* with a step that ends later */
    double retry_at;
    bool has_applied;    /* for a seat, to a member that it trusts */
    const char *sponsor; /* that member, or NULL */
    bool is_caught_up;
    bool has_imported;
    bool has_roots;
    char asked_for_roots[NAME_MAX + 1]; /* a member's name is a file's too */
    struct value
        *rootless; /* the members that were asked for the roots and had none, as a map's keys; or NULL */
    bool is_ready;
    bool has_left;
    bool is_expelled; /* the others have said that it was removed */
};

/* For brinectl. Those that say whether something holds are 0 or 1. */
struct raft_figures {
    size_t ready;
    size_t has_leader;
    size_t is_leader;
    size_t term;
    size_t applied;
    size_t voters;
    size_t learners;
};

/* What has had to wait, or has been given up, for want of room. */
struct queue_metrics {
    size_t copies_waited;
    size_t copies_deferred; /* left for the member that needs them to fetch */
    size_t jobs_waited;
    size_t messages_dropped;
    size_t requests_refused;
};

struct cluster {
    struct worker *worker;
    const struct config *config;
    struct ev_loop *loop;
    struct arena *arena;
    double started;
    struct identity identity;
    struct progress progress;

    struct journal_file *journal_file;
    struct replica *replica; /* NULL until it has founded, or asked to join */
    double led_at;           /* when it last knew of a leader */

    /* Derived from the ledger, whenever that changes. */
    struct arena *view_arena;
    struct seats seats;
    const struct value *view;
    const struct ring *job_ring;
    uint64_t view_version;

    struct listener listener;
    TAILQ_HEAD(, link) links;
    TAILQ_HEAD(, peer) peers;
    uint64_t tokens[REMEMBERED_TOKENS];
    size_t token_count;
    struct complaint {
        uint64_t hash;
        double at;
    } complaints[REMEMBERED_COMPLAINTS];

    struct ipc *store;
    struct ipc *publisher;
    struct storing *storing;
    size_t unpublished_bytes; /* of the calls that some member's publisher has not answered */
    struct lane lookups;
    struct lane short_errands;
    struct lane long_errands;
    struct mirror *mirror;
    struct feed *feed;
    struct watch *watch;
    LIST_HEAD(, waiter) waiters;
    size_t changes_under_way;

    bool is_tidying; /* as the leader, it has a proposal of its own under way */
    bool checks_health;
    size_t jobs_left_to_owners;
    struct raft_figures figures;
    struct queue_metrics queues;
    size_t elections;
    size_t refused;
};

/* These take the cluster as their owner. */
extern const struct ipc_service local_service;
/* These take the link. */
extern const struct ipc_service peer_service;
