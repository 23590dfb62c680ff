/* A whole cluster, on a simulated clock, network and disks. It checks at each step that the members agree. */
#pragma once

#include "cluster/raft/reconfigure.h"
#include "tests/unit/flaky_disk.h"
#include "tests/unit/sample.h"

enum {
    MOST_NODES = 6,
    MOST_CHANGES = 512,
    MOST_INDEXES = 8192,
    TIMEOUT = 1500,
};

struct simulated_node {
    struct simulation *simulation;
    char name[8];
    struct flaky_disk disk;
    struct replica *replica; /* NULL while it is down */
    raft_time due;
    raft_time heard[MOST_NODES];
    int side;       /* of a partition */
    bool is_asking; /* for membership, or to serve */
    bool has_left;
};

struct packet {
    TAILQ_ENTRY(packet) link;
    struct simulated_node *from;
    struct simulated_node *to;
    raft_time arrives;
    struct buffer packed;
};

struct simulation_change {
    struct simulation *simulation;
    char key[16];
    enum {
        FATE_UNKNOWN,
        FATE_ACKNOWLEDGED,
        FATE_REFUSED,
    } fate;
};

struct simulation_counts {
    size_t acknowledged;
    size_t refused;
    size_t damaged;
    size_t removed;
    size_t snapshots;
};

struct simulation {
    uint64_t seed;
    uint64_t dice;
    raft_time now;
    struct simulated_node nodes[MOST_NODES];
    size_t count;
    size_t snapshot_after;
    struct reconfigure policy;
    TAILQ_HEAD(, packet) packets;
    raft_time latency;
    unsigned loss; /* in a hundred */

    struct simulation_change changes[MOST_CHANGES];
    size_t change_count;
    uint64_t kv_at[MOST_INDEXES]; /* a hash, from the first node to get there */
    raft_id leader_in[MOST_INDEXES];
    struct simulated_node *damaged; /* until it has joined again: only a minority may forget */
    struct simulated_node *leaver;
    struct simulation_counts *tally;
};

/* Fails the test with the seed, and the state of each node. */
void simulation_check(const struct simulation *simulation, bool holds, const char *claim);
#define CHECK(simulation, condition) simulation_check(simulation, condition, #condition)

/* Below `bound`. */
uint64_t simulation_roll(struct simulation *simulation, uint64_t bound);
struct simulated_node *simulation_any_node(struct simulation *simulation);

void simulation_found(struct simulation *simulation);
void simulation_tick(struct simulation *simulation);
void simulation_deliver_due(struct simulation *simulation);

void node_crash(struct simulated_node *node, bool power_too);
/* Unless it runs, or has left. */
void node_restart(struct simulated_node *node);
