#include "tests/unit/raft_world.h"

#include <errno.h>
#include <stdlib.h>

#include "cluster/raft/proposal.h"
#include "common/format/msgpack.h"

enum {
    TICK = 10,
    FULL_MESSAGE = 1000,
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

void world_check(const struct world *world, bool holds, const char *claim)
{
    for (size_t i = 0; !holds && i < world->count; i++) {
        if (world->nodes[i].replica)
            describe(&world->nodes[i]);
    }
    if (!holds)
        fail_msg("seed %ju, at %llu ms: %s", (uintmax_t)world->seed, world->now, claim);
}

uint64_t world_roll(struct world *world, uint64_t bound)
{
    return dice_roll(&world->dice, bound);
}

static struct node *node_named(struct world *world, const char *name)
{
    return &world->nodes[name[0] - 'a'];
}

struct node *world_any_node(struct world *world)
{
    return &world->nodes[world_roll(world, world->count)];
}

static bool can_reach(const struct node *from, const struct node *to)
{
    return from->replica && to->replica && from->side == to->side;
}

static bool send_packet(void *owner, const char *name, const struct value *message)
{
    struct node *node = owner;
    struct world *world = node->world;
    int copies = world_roll(world, 100) < world->loss ? (int)world_roll(world, 2) * 2 : 1;

    for (int i = 0; i < copies; i++) {
        struct packet *packet = xmalloc(sizeof *packet);
        raft_time delay = world_roll(world, 100) < world->loss ? world_roll(world, 900) : world->latency;

        *packet = (struct packet){.from = node, .to = node_named(world, name), .arrives = world->now + delay};
        msgpack_write(&packet->packed, message);
        TAILQ_INSERT_TAIL(&world->packets, packet, link);
    }
    return true;
}

static bool is_congested(void *owner, const char *name UNUSED)
{
    return world_roll(((struct node *)owner)->world, 4) == 0;
}

static void check_kv(void *owner)
{
    struct node *node = owner;
    const struct row *row;
    uint64_t hash = 1;

    CHECK(node->world, node->replica->applied < MOST_INDEXES);
    TAILQ_FOREACH(row, &node->replica->kv.history, by_version)
        hash = hash * 31 + row->version * 7 + row->packed.len + (unsigned char)row->key[0];

    uint64_t *first = &node->world->kv_at[node->replica->applied];

    CHECK(node->world, !*first || *first == hash);
    *first = hash;
}

static void boot(struct node *node, struct journal *journal)
{
    struct world *world = node->world;

    node->replica =
        replica_new(node->name, journal, &(struct replica_host){send_packet, is_congested, check_kv, node},
                    world_roll(world, UINT64_MAX), world->now);
    node->replica->snapshot_after = world->snapshot_after;
    node->replica->full_message = FULL_MESSAGE;
    node->due = world->now;
    for (size_t i = 0; i < MOST_NODES; i++)
        node->heard[i] = world->now;
}

static void boot_as_joiner(struct node *node)
{
    struct disk disk = flaky_disk_functions(&node->disk);
    struct error err;

    boot(node, journal_create(&disk, 1 + world_roll(node->world, INT64_MAX), &err));
}

void node_crash(struct node *node, bool power_too)
{
    if (node->replica)
        node->world->tally->snapshots += node->replica->journal->snapshot.index != 0;
    replica_free(node->replica);
    node->replica = NULL;
    node->disk.fails_in = 0;
    if (power_too)
        flaky_disk_cut_power(&node->disk);
}

void node_restart(struct node *node)
{
    struct disk disk = flaky_disk_functions(&node->disk);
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

/* A node's request for membership, which another node proposes. */
struct application {
    struct node *applicant;
    struct replica *contact;
    raft_id id;
};

static bool plan_admission(void *context, struct transaction *transaction, struct error *err)
{
    const struct application *application = context;
    const char *name = application->applicant->name;

    return members_admit(application->contact, transaction, &(struct member){name, application->id, name},
                         err);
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
    struct member *member =
        members_find(members_read(transaction->arena, proposer->replica, transaction), node->name);

    if (member && member->is_listed && member->stage < stage) {
        member->stage = stage;
        members_write(transaction, member);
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

static void seek_membership(struct node *node, const struct member *member)
{
    struct node *contact = world_any_node(node->world);
    bool is_member =
        member && member->id == node->replica->raft.id && (member->pub || member->stage == STAGE_LEAVING);

    if (is_member && member->stage != STAGE_LEAVING &&
        (member->stage == STAGE_JOINING || node == node->world->leaver)) {
        node->is_asking = true;
        propose(node->replica, TIMEOUT, member->stage == STAGE_JOINING ? plan_serving : plan_leaving,
                on_staged, node);
    } else if (!is_member && can_reach(node, contact)) {
        struct application *application = xmalloc(sizeof *application);

        *application = (struct application){node, contact->replica, node->replica->raft.id};
        node->is_asking = true;
        propose(contact->replica, TIMEOUT, plan_admission, on_admitted, application);
    }
}

/* The cluster worker's membership steps around its replica. */
static void run_membership(struct node *node)
{
    struct world *world = node->world;
    struct arena *arena = arena_new();
    struct members members = members_read(arena, node->replica, NULL);
    struct reconfigure reconfigure = world->policy;
    const struct member *own = members_find(members, node->name);
    const struct member *leaver = world->leaver ? members_find(members, world->leaver->name) : NULL;

    reconfigure.replica = node->replica;
    reconfigure.owner = node;
    reconfigure_step(&reconfigure, members);
    if (!node->is_asking)
        seek_membership(node, own);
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
        world_check(world, strcmp(replica->failure.text, "the power has gone") == 0, replica->failure.text);
        node_crash(node, true);
    } else if (replica->raft.state == RAFT_LEADER) {
        CHECK(world, term < MOST_INDEXES);
        CHECK(world, !world->leader_in[term] || world->leader_in[term] == replica->raft.id);
        world->leader_in[term] = replica->raft.id;
    }
}

/* A rewrite takes a while, and now and then fails. */
static void run_rewrite(struct node *node)
{
    struct world *world = node->world;

    if (!node->replica || node->replica->journal->rewrite.state != REWRITE_RUNNING || world_roll(world, 12))
        return;
    journal_note_rewritten(node->replica->journal, world_roll(world, 20) ? node->disk.rewrite.len : 0);
    node->due = world->now;
}

void world_deliver_due(struct world *world)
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

void world_tick(struct world *world)
{
    world->now += TICK;
    for (struct node *node = world->nodes; node < world->nodes + world->count; node++) {
        if (node->has_left)
            node_crash(node, false);
        if (node->replica)
            node->replica->now = world->now;
        for (size_t i = 0; i < world->count; i++)
            node->heard[i] = can_reach(node, &world->nodes[i]) ? world->now : node->heard[i];
    }
    world_deliver_due(world);
    for (struct node *node = world->nodes; node < world->nodes + world->count; node++) {
        bool is_maintained = node->replica && !node->replica->failed && world_roll(world, 10) == 0;

        run_rewrite(node);
        if (is_maintained)
            run_membership(node);
        if (node->replica && (is_maintained || node->due <= world->now))
            run(node);
    }
}

void world_found(struct world *world)
{
    struct arena *arena = arena_new();
    struct value *founders = value_list(arena);
    size_t founder_count = world_roll(world, 2) ? 3 : 5;
    struct error err;

    world->count = founder_count + world_roll(world, 2);
    world->latency = world_roll(world, 3) * TICK;
    world->snapshot_after = 1 + world_roll(world, 100);
    world->policy = (struct reconfigure){NULL, world_roll(world, 2) * 3, 3, world_roll(world, 2),
                                         0.5,  .silence = silence};
    TAILQ_INIT(&world->packets);
    for (size_t i = 0; i < world->count; i++) {
        world->nodes[i] = (struct node){world, {(char)('a' + i)}, {.dice = &world->dice}};
        if (i < founder_count)
            list_append_text(founders, world->nodes[i].name);
    }
    for (struct node *node = world->nodes; node < world->nodes + founder_count; node++) {
        struct disk disk = flaky_disk_functions(&node->disk);
        struct journal *journal = journal_create(&disk, replica_founder_id(node->name), &err);

        assert_true(replica_found(journal, founders, &err));
        boot(node, journal);
    }
    if (founder_count < world->count)
        boot_as_joiner(&world->nodes[founder_count]);
    arena_free(arena);
}
