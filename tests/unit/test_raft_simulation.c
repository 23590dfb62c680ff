/*
 * Each seed is one schedule of changes and faults in a simulated cluster.
 * SCHEDULES and FIRST_SEED in the environment choose others.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "cluster/raft/proposal.h"
#include "tests/unit/raft_simulation.h"

#ifdef __SANITIZE_ADDRESS__
#define USUAL_SCHEDULES 150
#else
#define USUAL_SCHEDULES 2000
#endif

enum {
    STORM = 6000,
    LONGEST_CALM = 60000,
};

/* It also counts itself, which shows if one is applied twice, or on a stale read. */
static bool plan_change(void *context, struct transaction *transaction, struct error *err UNUSED)
{
    const struct simulation_change *change = context;
    int64_t count = value_whole(transaction_get(transaction, "counts", "keys"), 0);

    transaction_set(transaction, "keys", change->key, value_bool(true));
    transaction_set(transaction, "counts", "keys", value_int(transaction->arena, count + 1));
    return true;
}

static void on_change_done(void *context, const struct error *failure)
{
    struct simulation_change *change = context;

    if (!failure)
        change->fate = FATE_ACKNOWLEDGED;
    else if (failure->code == ETIMEDOUT)
        change->fate = FATE_REFUSED;
}

static struct simulation_change *start_change(struct simulated_node *node)
{
    struct simulation *simulation = node->simulation;
    struct simulation_change *change = &simulation->changes[simulation->change_count];

    CHECK(simulation, simulation->change_count < MOST_CHANGES);
    change->simulation = simulation;
    snprintf(change->key, sizeof change->key, "%zu", simulation->change_count++);
    propose(node->replica, TIMEOUT, plan_change, on_change_done, change);
    node->due = simulation->now;
    return change;
}

static struct simulated_node *leader_or(struct simulation *simulation, struct simulated_node *fallback)
{
    for (size_t i = 0; i < simulation->count; i++) {
        if (simulation->nodes[i].replica && simulation->nodes[i].replica->raft.state == RAFT_LEADER)
            return &simulation->nodes[i];
    }
    return fallback;
}

/* Whether some majority of the voters would be left without it, by what every running node believes. */
static bool all_see_three_voters(struct simulation *simulation)
{
    for (struct simulated_node *node = simulation->nodes; node < simulation->nodes + simulation->count;
         node++) {
        unsigned voters = 0;

        if (!node->replica)
            return false;
        for (unsigned i = 0; i < node->replica->raft.configuration.n; i++)
            voters += node->replica->raft.configuration.servers[i].role == RAFT_VOTER;
        if (voters < 3)
            return false;
    }
    return true;
}

static void damage(struct simulated_node *node)
{
    struct simulation *simulation = node->simulation;

    if (simulation->damaged || simulation->leaver || !all_see_three_voters(simulation))
        return;
    node_crash(node, false);
    flaky_disk_damage(&node->disk);
    simulation->damaged = node;
    simulation->tally->damaged++;
}

static void misbehave(struct simulation *simulation)
{
    struct simulated_node *node = simulation_roll(simulation, 2)
                                      ? leader_or(simulation, simulation_any_node(simulation))
                                      : simulation_any_node(simulation);

    switch (simulation_roll(simulation, 16)) {
    case 0:
    case 1:
        node_crash(node, simulation_roll(simulation, 2));
        break;
    case 2:
        node->disk.fails_in = node->replica ? 1 + (unsigned)simulation_roll(simulation, 6) : 0;
        break;
    case 3:
        for (size_t i = 0; i < simulation->count; i++)
            node_crash(&simulation->nodes[i], true);
        break;
    case 4:
        for (size_t i = 0; i < simulation->count; i++)
            simulation->nodes[i].side = (int)simulation_roll(simulation, 2);
        break;
    case 5:
        node->side = 2;
        break;
    case 6:
        simulation->loss = (unsigned)simulation_roll(simulation, 30);
        break;
    case 7:
    case 8:
        damage(node);
        break;
    case 9:
        if (!simulation->leaver && !simulation->damaged && simulation->count > 3)
            simulation->leaver = node;
        break;
    default:
        for (size_t i = 0; i < simulation->count; i++)
            simulation->nodes[i].side = 0;
    }
}

static void storm(struct simulation *simulation)
{
    while (simulation->now < STORM) {
        struct simulated_node *node = simulation_any_node(simulation);

        if (simulation_roll(simulation, 8) == 0 && node->replica)
            start_change(node);
        if (simulation_roll(simulation, 40) == 0)
            misbehave(simulation);
        if (simulation_roll(simulation, 10) == 0)
            node_restart(simulation_any_node(simulation));
        simulation_tick(simulation);
    }
}

/* And have got equally far, since an earlier change may be committed after it. */
static bool all_have(struct simulation *simulation, const struct simulated_node *witness,
                     const struct simulation_change *change)
{
    for (struct simulated_node *node = simulation->nodes; node < simulation->nodes + simulation->count;
         node++) {
        if (node != simulation->leaver &&
            (!kv_find(&node->replica->kv, "keys", change->key) ||
             node->replica->applied != witness->replica->applied || !TAILQ_EMPTY(&node->replica->proposals)))
            return false;
    }
    return true;
}

/* With the faults over, every member that stays must come to hold one more change. */
static void calm(struct simulation *simulation)
{
    struct simulated_node *witness = &simulation->nodes[simulation->leaver == simulation->nodes];
    const struct simulation_change *last = NULL;

    simulation->loss = 0;
    for (struct simulated_node *node = simulation->nodes; node < simulation->nodes + simulation->count;
         node++) {
        node->side = 0;
        node->disk.fails_in = 0;
        if (node->replica && node->replica->failed)
            node_crash(node, true);
        node_restart(node);
    }
    while (!last || !all_have(simulation, witness, last)) {
        CHECK(simulation, simulation->now < STORM + LONGEST_CALM);
        if (!last || (last->fate != FATE_ACKNOWLEDGED && TAILQ_EMPTY(&witness->replica->proposals)))
            last = start_change(witness);
        simulation_tick(simulation);
    }
}

static void check_changes(struct simulation *simulation, const struct kv *kv)
{
    struct arena *arena = arena_new();
    const struct value *keys = kv_table(arena, kv, "keys");

    CHECK(simulation, keys->count == value_number(kv_get(arena, kv, "counts", "keys"), 0));
    for (const struct simulation_change *change = simulation->changes;
         change < simulation->changes + simulation->change_count; change++) {
        CHECK(simulation, change->fate != FATE_ACKNOWLEDGED || map_get(keys, change->key));
        CHECK(simulation, change->fate != FATE_REFUSED || !map_get(keys, change->key));
    }
    arena_free(arena);
}

static void live_through(uint64_t seed, struct simulation_counts *tally)
{
    struct simulation *simulation = xcalloc(1, sizeof *simulation);

    simulation->seed = simulation->dice = seed;
    simulation->tally = tally;
    simulation_found(simulation);
    storm(simulation);
    calm(simulation);
    if (simulation->leaver)
        node_crash(simulation->leaver, false);
    for (int i = 0; i < 100; i++)
        simulation_tick(simulation);
    for (struct simulated_node *node = simulation->nodes; node < simulation->nodes + simulation->count;
         node++) {
        if (node->replica)
            check_changes(simulation, &node->replica->kv);
        node_crash(node, false);
        flaky_disk_release(&node->disk);
    }
    for (size_t i = 0; i < simulation->change_count; i++) {
        tally->acknowledged += simulation->changes[i].fate == FATE_ACKNOWLEDGED;
        tally->refused += simulation->changes[i].fate == FATE_REFUSED;
    }
    simulation->now += LONGEST_CALM;
    simulation_deliver_due(simulation);
    free(simulation);
}

static uint64_t from_environment(const char *name, uint64_t fallback)
{
    const char *text = getenv(name);

    return text ? strtoull(text, NULL, 10) : fallback;
}

static void nothing_acknowledged_is_lost_and_nothing_refused_happens(void **state UNUSED)
{
    uint64_t first = from_environment("FIRST_SEED", 1);
    uint64_t count = from_environment("SCHEDULES", USUAL_SCHEDULES);
    struct simulation_counts tally = {0};

    for (uint64_t seed = first; seed < first + count; seed++)
        live_through(seed, &tally);
    print_message(
        "%ju schedules: %zu changes acknowledged, %zu refused; %zu logs damaged, %zu members removed\n",
        (uintmax_t)count, tally.acknowledged, tally.refused, tally.damaged, tally.removed);
    /* Or the schedules have stopped trying what they are for. */
    assert_true(count < USUAL_SCHEDULES || (tally.acknowledged > count && tally.refused > count &&
                                            tally.damaged > count / 10 && tally.removed && tally.snapshots));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_acknowledged_is_lost_and_nothing_refused_happens)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
