/* The state of the `cluster` worker, which its files share. */
#pragma once

#include <limits.h>

#include "cluster/raft/members.h"
#include "cluster/raft/proposal.h"
#include "cluster/ring.h"
#include "crypto/rsa.h"
#include "supervisor/worker.h"
#include "transport/io/listener.h"
#include "transport/io/task_queue.h"
#include "transport/io/timer.h"
#include "transport/ipc/ipc.h"

/*
 * The replicated state's tables, beside those of cluster/raft/members.h and one for each directory of
 * minions' keys.
 */
#define CLUSTER_TABLE "cluster" /* with the rows key, aes and sessions */
#define RINGS_TABLE "rings"
#define ROUTES_TABLE "routes"

enum {
    /* In milliseconds: how long a change waits for a majority. */
    USUAL_TIMEOUT = 10000,
    REMEMBERED_WARNINGS = 16,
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
    const char *incarnation; /* tells the cluster from one that was founded again; NULL until committed */
};

/* How far this member is on the way to serving. */
struct join_progress {
    bool is_busy; /* with a step that ends later */
    double retry_at;
    bool has_applied;    /* for membership, to a member that it trusts */
    const char *contact; /* that member, or NULL */
    bool is_caught_up;
    bool has_imported;
    bool has_roots;
    char asked_for_roots[NAME_MAX + 1]; /* a member's name is a file's too */
    /* The members that were asked for the roots and had none, as a map's keys; or NULL. */
    struct value *rootless;
    bool is_ready;
    bool has_left;
    bool is_removed; /* the others have said that it was removed */
};

/* For brinectl. The flags among them are 0 or 1. */
struct raft_metrics {
    size_t ready;
    size_t has_leader;
    size_t is_leader;
    size_t term;
    size_t applied;
    size_t voters;
    size_t learners;
};

/* Counts of what has had to wait, or has been dropped, for want of room. */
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
    struct join_progress progress;

    struct journal_file *journal_file;
    struct replica *replica; /* NULL until it has founded, or asked to join */
    double led_at;           /* when it last knew of a leader */

    /* Derived from the replicated state, whenever that changes. */
    struct arena *view_arena;
    struct members members;
    const struct value *view;
    const struct ring *job_ring;
    uint64_t view_version;

    struct listener listener;
    TAILQ_HEAD(, peer_link) links;
    TAILQ_HEAD(, peer) peers;
    uint64_t tokens[REMEMBERED_TOKENS];
    size_t token_count;
    struct logged_warning {
        uint64_t hash;
        double at;
    } warnings[REMEMBERED_WARNINGS];

    struct ipc *store;
    struct ipc *publisher;
    struct store_proxy *store_proxy;
    size_t unpublished_bytes; /* of the calls that some member's publisher has not answered */
    struct task_queue lookups;
    struct task_queue short_tasks;
    struct task_queue long_tasks;
    struct key_files *key_files;
    struct feed *feed;
    struct roots_watch *watch;
    LIST_HEAD(, pending_change) waiters;
    size_t changes_under_way;

    bool is_cleaning_up; /* as the leader, it has a proposal of its own under way */
    bool checks_health;
    size_t jobs_left_to_owners;
    struct raft_metrics metrics;
    struct queue_metrics queues;
    size_t elections;
    size_t refused;
};

/* Its operations take the cluster as their owner. */
extern const struct ipc_service local_service;
/* Its operations take the link as their owner. */
extern const struct ipc_service peer_service;
