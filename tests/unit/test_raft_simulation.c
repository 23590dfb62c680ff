/*
 * Each seed is one schedule of changes and faults in a simulated cluster.
 * SCHEDULES and FIRST_SEED in the environment choose others.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "cluster/raft/proposal.h"
#include "tests/unit/raft_world.h"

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
    const struct world_change *change = context;
    int64_t count = value_whole(transaction_get(transaction, "counts", "keys"), 0);

    transaction_set(transaction, "keys", change->key, value_bool(true));
    transaction_set(transaction, "counts", "keys", value_int(transaction->arena, count + 1));
    return true;
}

static void on_change_done(void *context, const struct error *failure)
{
    struct world_change *change = context;

    if (!failure)
        change->fate = FATE_ACKNOWLEDGED;
    else if (failure->code == ETIMEDOUT)
        change->fate = FATE_REFUSED;
}

static struct world_change *start_change(struct node *node)
{
    struct world *world = node->world;
    struct world_change *change = &world->changes[world->change_count];

    CHECK(world, world->change_count < MOST_CHANGES);
    change->world = world;
    snprintf(change->key, sizeof change->key, "%zu", world->change_count++);
    propose(node->replica, TIMEOUT, plan_change, on_change_done, change);
    node->due = world->now;
    return change;
}

static struct node *leader_or(struct world *world, struct node *fallback)
{
    for (size_t i = 0; i < world->count; i++) {
        if (world->nodes[i].replica && world->nodes[i].replica->raft.state == RAFT_LEADER)
            return &world->nodes[i];
    }
    return fallback;
}

/* Whether some majority of the voters would be left without it, by what every running node believes. */
static bool all_see_three_voters(struct world *world)
{
    for (struct node *node = world->nodes; node < world->nodes + world->count; node++) {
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

static void damage(struct node *node)
{
    struct world *world = node->world;

    if (world->damaged || world->leaver || !all_see_three_voters(world))
        return;
    node_crash(node, false);
    flaky_disk_damage(&node->disk);
    world->damaged = node;
    world->tally->damaged++;
}

static void misbehave(struct world *world)
{
    struct node *node =
        world_roll(world, 2) ? leader_or(world, world_any_node(world)) : world_any_node(world);

    switch (world_roll(world, 16)) {
    case 0:
    case 1:
        node_crash(node, world_roll(world, 2));
        break;
    case 2:
        node->disk.fails_in = node->replica ? 1 + (unsigned)world_roll(world, 6) : 0;
        break;
    case 3:
        for (size_t i = 0; i < world->count; i++)
            node_crash(&world->nodes[i], true);
        break;
    case 4:
        for (size_t i = 0; i < world->count; i++)
            world->nodes[i].side = (int)world_roll(world, 2);
        break;
    case 5:
        node->side = 2;
        break;
    case 6:
        world->loss = (unsigned)world_roll(world, 30);
        break;
    case 7:
    case 8:
        damage(node);
        break;
    case 9:
        if (!world->leaver && !world->damaged && world->count > 3)
            world->leaver = node;
        break;
    default:
        for (size_t i = 0; i < world->count; i++)
            world->nodes[i].side = 0;
    }
}

static void storm(struct world *world)
{
    while (world->now < STORM) {
        struct node *node = world_any_node(world);

        if (world_roll(world, 8) == 0 && node->replica)
            start_change(node);
        if (world_roll(world, 40) == 0)
            misbehave(world);
        if (world_roll(world, 10) == 0)
            node_restart(world_any_node(world));
        world_tick(world);
    }
}

/* And have got equally far, since an earlier change may be committed after it. */
static bool all_have(struct world *world, const struct node *witness, const struct world_change *change)
{
    for (struct node *node = world->nodes; node < world->nodes + world->count; node++) {
        if (node != world->leaver &&
            (!kv_find(&node->replica->kv, "keys", change->key) ||
             node->replica->applied != witness->replica->applied || !TAILQ_EMPTY(&node->replica->proposals)))
            return false;
    }
    return true;
}

/* With the faults over, every member that stays must come to hold one more change. */
static void calm(struct world *world)
{
    struct node *witness = &world->nodes[world->leaver == world->nodes];
    const struct world_change *last = NULL;

    world->loss = 0;
    for (struct node *node = world->nodes; node < world->nodes + world->count; node++) {
        node->side = 0;
        node->disk.fails_in = 0;
        if (node->replica && node->replica->failed)
            node_crash(node, true);
        node_restart(node);
    }
    while (!last || !all_have(world, witness, last)) {
        CHECK(world, world->now < STORM + LONGEST_CALM);
        if (!last || (last->fate != FATE_ACKNOWLEDGED && TAILQ_EMPTY(&witness->replica->proposals)))
            last = start_change(witness);
        world_tick(world);
    }
}

static void check_changes(struct world *world, const struct kv *kv)
{
    struct arena *arena = arena_new();
    const struct value *keys = kv_table(arena, kv, "keys");

    CHECK(world, keys->count == value_number(kv_get(arena, kv, "counts", "keys"), 0));
    for (const struct world_change *change = world->changes; change < world->changes + world->change_count;
         change++) {
        CHECK(world, change->fate != FATE_ACKNOWLEDGED || map_get(keys, change->key));
        CHECK(world, change->fate != FATE_REFUSED || !map_get(keys, change->key));
    }
    arena_free(arena);
}

static void live_through(uint64_t seed, struct tally *tally)
{
    struct world *world = xcalloc(1, sizeof *world);

    world->seed = world->dice = seed;
    world->tally = tally;
    world_found(world);
    storm(world);
    calm(world);
    if (world->leaver)
        node_crash(world->leaver, false);
    for (int i = 0; i < 100; i++)
        world_tick(world);
    for (struct node *node = world->nodes; node < world->nodes + world->count; node++) {
        if (node->replica)
            check_changes(world, &node->replica->kv);
        node_crash(node, false);
        flaky_disk_release(&node->disk);
    }
    for (size_t i = 0; i < world->change_count; i++) {
        tally->acknowledged += world->changes[i].fate == FATE_ACKNOWLEDGED;
        tally->refused += world->changes[i].fate == FATE_REFUSED;
    }
    world->now += LONGEST_CALM;
    world_deliver_due(world);
    free(world);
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
    struct tally tally = {0};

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
