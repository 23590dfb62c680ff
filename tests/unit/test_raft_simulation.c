/*
 * Whole clusters, on a simulated clock, network and disks. Each seed is one schedule of changes and faults.
 * SCHEDULES and FIRST_SEED in the environment choose others.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/format/msgpack.h"
#include "tests/unit/flaky_disk.h"
#include "tests/unit/sample.h"
#include "workers/cluster/raft/proposal.h"
#include "workers/cluster/raft/steward.h"

#ifdef __SANITIZE_ADDRESS__
#define USUAL_SCHEDULES 150
#else
#define USUAL_SCHEDULES 2000
#endif

enum {
    MOST_NODES = 6,
    MOST_CHANGES = 512,
    MOST_INDEXES = 8192,
    TICK = 10,
    STORM = 6000,
    LONGEST_CALM = 60000,
    PATIENCE = 1500,
    FULL_MESSAGE = 1000,
};

struct node {
    struct world *world;
    char name[8];
    struct flaky_disk disk;
    struct replica *replica; /* NULL while it is down */
    raft_time due;
    raft_time heard[MOST_NODES];
    int side;       /* of a partition */
    bool is_asking; /* for a seat, or to serve */
    bool has_left;
};

struct packet {
    TAILQ_ENTRY(packet) link;
    struct node *from;
    struct node *to;
    raft_time arrives;
    struct buffer packed;
};

struct change {
    struct world *world;
    char key[16];
    enum {
        FATE_UNKNOWN,
        FATE_ACKNOWLEDGED,
        FATE_REFUSED,
    } fate;
};

struct tally {
    size_t acknowledged;
    size_t refused;
    size_t damaged;
    size_t removed;
    size_t snapshots;
};

struct world {
    uint64_t seed;
    uint64_t dice;
    raft_time now;
    struct node nodes[MOST_NODES];
    size_t count;
    size_t snapshot_after;
    struct steward policy;
    TAILQ_HEAD(, packet) packets;
    raft_time latency;
    unsigned loss; /* in a hundred */

    struct change changes[MOST_CHANGES];
    size_t change_count;
    uint64_t ledger_at[MOST_INDEXES]; /* a hash, from the first node to get there */
    raft_id leader_in[MOST_INDEXES];
    struct node *damaged; /* until it is seated anew: only a minority may forget */
    struct node *leaver;
    struct tally *tally;
};

static void describe(const struct node *node)
{
    const struct raft *raft = &node->replica->raft;

    print_message("%s is %s in term %llu, has applied %llu of %llu, and lists", node->name,
                  raft_state_name(raft->state), raft->current_term, node->replica->applied,
                  journal_last(node->replica->journal));
    for (const struct raft_server *server = raft->configuration.servers;
         server < raft->configuration.servers + raft->configuration.n; server++) {
        const struct replica *named = node->world->nodes[server->address[0] - 'a'].replica;

        print_message(" %s%s %s", named && named->raft.id == server->id ? "" : "the former ", server->address,
                      raft_role_name(server->role));
    }
    print_message("\n");
}

static void check(const struct world *world, bool holds, const char *claim)
{
    for (size_t i = 0; !holds && i < world->count; i++) {
        if (world->nodes[i].replica)
            describe(&world->nodes[i]);
    }
    if (!holds)
        fail_msg("seed %ju, at %llu ms: %s", (uintmax_t)world->seed, world->now, claim);
}

#define CHECK(world, condition) check(world, condition, #condition)

static uint64_t roll(struct world *world, uint64_t bound)
{
    return dice_roll(&world->dice, bound);
}

static struct node *node_named(struct world *world, const char *name)
{
    return &world->nodes[name[0] - 'a'];
}

static struct node *any_node(struct world *world)
{
    return &world->nodes[roll(world, world->count)];
}

static bool can_reach(const struct node *from, const struct node *to)
{
    return from->replica && to->replica && from->side == to->side;
}

static bool send_packet(void *owner, const char *name, const struct value *message)
{
    struct node *node = owner;
    struct world *world = node->world;
    int copies = roll(world, 100) < world->loss ? (int)roll(world, 2) * 2 : 1;

    for (int i = 0; i < copies; i++) {
        struct packet *packet = xmalloc(sizeof *packet);
        raft_time delay = roll(world, 100) < world->loss ? roll(world, 900) : world->latency;

        *packet = (struct packet){.from = node, .to = node_named(world, name), .arrives = world->now + delay};
        msgpack_write(&packet->packed, message);
        TAILQ_INSERT_TAIL(&world->packets, packet, link);
    }
    return true;
}

static void check_ledger(void *owner)
{
    struct node *node = owner;
    const struct row *row;
    uint64_t hash = 1;

    CHECK(node->world, node->replica->applied < MOST_INDEXES);
    TAILQ_FOREACH(row, &node->replica->ledger.history, by_version)
        hash = hash * 31 + row->version * 7 + row->packed.len + (unsigned char)row->key[0];

    uint64_t *first = &node->world->ledger_at[node->replica->applied];

    CHECK(node->world, !*first || *first == hash);
    *first = hash;
}

static struct disk disk_of(struct node *node)
{
    return (struct disk){flaky_disk_write, flaky_disk_sync, flaky_disk_replace, &node->disk};
}

static void boot(struct node *node, struct journal *journal)
{
    struct world *world = node->world;

    node->replica = replica_new(node->name, journal, &(struct replica_host){send_packet, check_ledger, node},
                                roll(world, UINT64_MAX), world->now);
    node->replica->snapshot_after = world->snapshot_after;
    node->replica->full_message = FULL_MESSAGE;
    node->due = world->now;
    for (size_t i = 0; i < MOST_NODES; i++)
        node->heard[i] = world->now;
}

static void boot_as_joiner(struct node *node)
{
    struct disk disk = disk_of(node);
    struct error err;

    boot(node, journal_create(&disk, 1 + roll(node->world, INT64_MAX), &err));
}

static void crash(struct node *node, bool power_too)
{
    if (node->replica)
        node->world->tally->snapshots += node->replica->journal->snapshot.index != 0;
    replica_free(node->replica);
    node->replica = NULL;
    node->disk.fails_in = 0;
    if (power_too)
        flaky_disk_cut_power(&node->disk);
}

static void restart(struct node *node)
{
    struct disk disk = disk_of(node);
    struct error err;

    if (node->replica || node->has_left)
        return;

    struct journal *journal = journal_open(&disk, buffer_bytes(&node->disk.cached), &err);

    CHECK(node->world, journal || (err.code == EBADMSG && node == node->world->damaged));
    if (journal)
        boot(node, journal);
    else
        boot_as_joiner(node);
}

static double silence(void *owner, const char *name)
{
    struct node *node = owner;

    return (double)(node->world->now - node->heard[name[0] - 'a']) / 1000;
}

/* A node's request for a seat, which another node proposes. */
struct application {
    struct node *applicant;
    struct replica *sponsor;
    raft_id id;
};

static bool plan_admission(void *context, struct transaction *transaction, struct error *err)
{
    const struct application *application = context;
    const char *name = application->applicant->name;

    return seats_admit(application->sponsor, transaction, &(struct seat){name, application->id, name}, err);
}

static void on_admitted(void *context, const struct error *failure UNUSED)
{
    struct application *application = context;

    application->applicant->is_asking = false;
    free(application);
}

static bool plan_stage(struct node *node, struct node *proposer, struct transaction *transaction,
                       enum stage stage)
{
    struct seat *seat =
        seats_find(seats_read(transaction->arena, proposer->replica, transaction), node->name);

    if (seat && seat->is_listed && seat->stage < stage) {
        seat->stage = stage;
        seats_write(transaction, seat);
    }
    return true;
}

static bool plan_serving(void *context, struct transaction *transaction, struct error *err UNUSED)
{
    return plan_stage(context, context, transaction, STAGE_SERVING);
}

static bool plan_leaving(void *context, struct transaction *transaction, struct error *err UNUSED)
{
    return plan_stage(context, context, transaction, STAGE_LEAVING);
}

static void on_staged(void *context, const struct error *failure UNUSED)
{
    ((struct node *)context)->is_asking = false;
}

static void seek_seat(struct node *node, const struct seat *seat)
{
    struct node *sponsor = any_node(node->world);
    bool is_seated =
        seat && seat->id == node->replica->raft.id && (seat->pub || seat->stage == STAGE_LEAVING);

    if (is_seated && seat->stage != STAGE_LEAVING &&
        (seat->stage == STAGE_JOINING || node == node->world->leaver)) {
        node->is_asking = true;
        propose(node->replica, PATIENCE, seat->stage == STAGE_JOINING ? plan_serving : plan_leaving,
                on_staged, node);
    } else if (!is_seated && can_reach(node, sponsor)) {
        struct application *application = xmalloc(sizeof *application);

        *application = (struct application){node, sponsor->replica, node->replica->raft.id};
        node->is_asking = true;
        propose(sponsor->replica, PATIENCE, plan_admission, on_admitted, application);
    }
}

/* What the worker does around its replica. */
static void tend_membership(struct node *node)
{
    struct world *world = node->world;
    struct arena *arena = arena_new();
    struct seats seats = seats_read(arena, node->replica, NULL);
    struct steward steward = world->policy;
    const struct seat *own = seats_find(seats, node->name);
    const struct seat *leaver = world->leaver ? seats_find(seats, world->leaver->name) : NULL;

    steward.replica = node->replica;
    steward.owner = node;
    steward_act(&steward, seats);
    if (!node->is_asking)
        seek_seat(node, own);
    if (node == world->damaged && own && own->id == node->replica->raft.id && own->stage == STAGE_SERVING)
        world->damaged = NULL;
    if (leaver && leaver->stage == STAGE_LEAVING && !leaver->is_listed && !world->leaver->has_left) {
        world->leaver->has_left = true;
        world->tally->removed++;
    }
    arena_free(arena);
}

static void run(struct node *node)
{
    struct world *world = node->world;
    struct replica *replica = node->replica;
    raft_term term = raft_current_term(&replica->raft);

    node->due = replica_run(replica);
    if (replica->failed) {
        CHECK(world, strcmp(replica->failure.text, "the power has gone") == 0);
        crash(node, true);
    } else if (replica->raft.state == RAFT_LEADER) {
        CHECK(world, term < MOST_INDEXES);
        CHECK(world, !world->leader_in[term] || world->leader_in[term] == replica->raft.id);
        world->leader_in[term] = replica->raft.id;
    }
}

static void deliver_due(struct world *world)
{
    struct arena *arena = arena_new();
    struct packet *packet;
    struct packet *next;
    struct error err;

    TAILQ_FOREACH_SAFE(packet, &world->packets, link, next) {
        if (packet->arrives > world->now)
            continue;
        TAILQ_REMOVE(&world->packets, packet, link);
        if (packet->to->replica && packet->from->side == packet->to->side) {
            replica_receive(packet->to->replica, packet->from->name,
                            msgpack_unpack(arena, buffer_bytes(&packet->packed), &err));
            packet->to->due = world->now;
        }
        buffer_free(&packet->packed);
        free(packet);
    }
    arena_free(arena);
}

static void tick(struct world *world)
{
    world->now += TICK;
    for (struct node *node = world->nodes; node < world->nodes + world->count; node++) {
        if (node->has_left)
            crash(node, false);
        if (node->replica)
            node->replica->now = world->now;
        for (size_t i = 0; i < world->count; i++)
            node->heard[i] = can_reach(node, &world->nodes[i]) ? world->now : node->heard[i];
    }
    deliver_due(world);
    for (struct node *node = world->nodes; node < world->nodes + world->count; node++) {
        bool tends = node->replica && !node->replica->failed && roll(world, 10) == 0;

        if (tends)
            tend_membership(node);
        if (node->replica && (tends || node->due <= world->now))
            run(node);
    }
}

/* It also counts itself, which shows if one is applied twice, or on a stale read. */
static bool plan_change(void *context, struct transaction *transaction, struct error *err UNUSED)
{
    const struct change *change = context;
    int64_t count = value_whole(transaction_get(transaction, "counts", "keys"), 0);

    transaction_set(transaction, "keys", change->key, value_bool(true));
    transaction_set(transaction, "counts", "keys", value_int(transaction->arena, count + 1));
    return true;
}

static void on_change_done(void *context, const struct error *failure)
{
    struct change *change = context;

    if (!failure)
        change->fate = FATE_ACKNOWLEDGED;
    else if (failure->code == ETIMEDOUT)
        change->fate = FATE_REFUSED;
}

static struct change *start_change(struct node *node)
{
    struct world *world = node->world;
    struct change *change = &world->changes[world->change_count];

    CHECK(world, world->change_count < MOST_CHANGES);
    change->world = world;
    snprintf(change->key, sizeof change->key, "%zu", world->change_count++);
    propose(node->replica, PATIENCE, plan_change, on_change_done, change);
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
    crash(node, false);
    flaky_disk_damage(&node->disk);
    world->damaged = node;
    world->tally->damaged++;
}

static void misbehave(struct world *world)
{
    struct node *node = roll(world, 2) ? leader_or(world, any_node(world)) : any_node(world);

    switch (roll(world, 16)) {
    case 0:
    case 1:
        crash(node, roll(world, 2));
        break;
    case 2:
        node->disk.fails_in = node->replica ? 1 + (unsigned)roll(world, 6) : 0;
        break;
    case 3:
        for (size_t i = 0; i < world->count; i++)
            crash(&world->nodes[i], true);
        break;
    case 4:
        for (size_t i = 0; i < world->count; i++)
            world->nodes[i].side = (int)roll(world, 2);
        break;
    case 5:
        node->side = 2;
        break;
    case 6:
        world->loss = (unsigned)roll(world, 30);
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

static void found(struct world *world)
{
    struct arena *arena = arena_new();
    struct value *founders = value_list(arena);
    size_t founder_count = roll(world, 2) ? 3 : 5;
    struct error err;

    world->count = founder_count + roll(world, 2);
    world->latency = roll(world, 3) * TICK;
    world->snapshot_after = 1 + roll(world, 100);
    world->policy = (struct steward){NULL, roll(world, 2) * 3, 3, roll(world, 2), 0.5, .silence = silence};
    TAILQ_INIT(&world->packets);
    for (size_t i = 0; i < world->count; i++) {
        world->nodes[i] = (struct node){world, {(char)('a' + i)}, {.dice = &world->dice}};
        if (i < founder_count)
            list_append_text(founders, world->nodes[i].name);
    }
    for (struct node *node = world->nodes; node < world->nodes + founder_count; node++) {
        struct disk disk = disk_of(node);
        struct journal *journal = journal_create(&disk, replica_founder_id(node->name), &err);

        assert_true(replica_found(journal, founders, &err));
        boot(node, journal);
    }
    if (founder_count < world->count)
        boot_as_joiner(&world->nodes[founder_count]);
    arena_free(arena);
}

static void storm(struct world *world)
{
    while (world->now < STORM) {
        struct node *node = any_node(world);

        if (roll(world, 8) == 0 && node->replica)
            start_change(node);
        if (roll(world, 40) == 0)
            misbehave(world);
        if (roll(world, 10) == 0)
            restart(any_node(world));
        tick(world);
    }
}

static bool all_have(struct world *world, const struct change *change)
{
    for (struct node *node = world->nodes; node < world->nodes + world->count; node++) {
        if (node != world->leaver && (!ledger_find(&node->replica->ledger, "keys", change->key) ||
                                      !TAILQ_EMPTY(&node->replica->proposals)))
            return false;
    }
    return true;
}

/* With the faults over, every member that stays must come to hold one more change. */
static void calm(struct world *world)
{
    struct node *witness = &world->nodes[world->leaver == world->nodes];
    const struct change *last = NULL;

    world->loss = 0;
    for (struct node *node = world->nodes; node < world->nodes + world->count; node++) {
        node->side = 0;
        node->disk.fails_in = 0;
        if (node->replica && node->replica->failed)
            crash(node, true);
        restart(node);
    }
    while (!last || !all_have(world, last)) {
        CHECK(world, world->now < STORM + LONGEST_CALM);
        if (!last || (last->fate != FATE_ACKNOWLEDGED && TAILQ_EMPTY(&witness->replica->proposals)))
            last = start_change(witness);
        tick(world);
    }
}

static void check_changes(struct world *world, const struct ledger *ledger)
{
    struct arena *arena = arena_new();
    const struct value *keys = ledger_table(arena, ledger, "keys");

    CHECK(world, keys->count == value_number(ledger_get(arena, ledger, "counts", "keys"), 0));
    for (const struct change *change = world->changes; change < world->changes + world->change_count;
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
    found(world);
    storm(world);
    calm(world);
    if (world->leaver)
        crash(world->leaver, false);
    for (int i = 0; i < 100; i++)
        tick(world);
    for (struct node *node = world->nodes; node < world->nodes + world->count; node++) {
        if (node->replica)
            check_changes(world, &node->replica->ledger);
        crash(node, false);
        flaky_disk_release(&node->disk);
    }
    for (size_t i = 0; i < world->change_count; i++) {
        tally->acknowledged += world->changes[i].fate == FATE_ACKNOWLEDGED;
        tally->refused += world->changes[i].fate == FATE_REFUSED;
    }
    world->now += LONGEST_CALM;
    deliver_due(world);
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
