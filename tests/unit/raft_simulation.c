#include "tests/unit/raft_simulation.h"

#include <errno.h>
#include <stdlib.h>

#include "cluster/raft/proposal.h"
#include "common/format/msgpack.h"

enum {
    TICK = 10,
    FULL_MESSAGE = 1000,
};

static void describe(const struct simulated_node *node)
{
    const struct raft *raft = &node->replica->raft;

    print_message("%s is %s in term %llu, has applied %llu of %llu, and lists", node->name,
                  raft_state_name(raft->state), raft->current_term, node->replica->applied,
                  journal_last(node->replica->journal));
    for (const struct raft_server *server = raft->configuration.servers;
         server < raft->configuration.servers + raft->configuration.n; server++) {
        const struct replica *named = node->simulation->nodes[server->address[0] - 'a'].replica;

        print_message(" %s%s %s", named && named->raft.id == server->id ? "" : "the former ", server->address,
                      raft_role_name(server->role));
    }
    print_message("\n");
}

void simulation_check(const struct simulation *simulation, bool holds, const char *claim)
{
    for (size_t i = 0; !holds && i < simulation->count; i++) {
        if (simulation->nodes[i].replica)
            describe(&simulation->nodes[i]);
    }
    if (!holds)
        fail_msg("seed %ju, at %llu ms: %s", (uintmax_t)simulation->seed, simulation->now, claim);
}

uint64_t simulation_roll(struct simulation *simulation, uint64_t bound)
{
    return dice_roll(&simulation->dice, bound);
}

static struct simulated_node *node_named(struct simulation *simulation, const char *name)
{
    return &simulation->nodes[name[0] - 'a'];
}

struct simulated_node *simulation_any_node(struct simulation *simulation)
{
    return &simulation->nodes[simulation_roll(simulation, simulation->count)];
}

static bool can_reach(const struct simulated_node *from, const struct simulated_node *to)
{
    return from->replica && to->replica && from->side == to->side;
}

static bool send_packet(void *owner, const char *name, const struct value *message)
{
    struct simulated_node *node = owner;
    struct simulation *simulation = node->simulation;
    int copies =
        simulation_roll(simulation, 100) < simulation->loss ? (int)simulation_roll(simulation, 2) * 2 : 1;

    for (int i = 0; i < copies; i++) {
        struct packet *packet = xmalloc(sizeof *packet);
        raft_time delay = simulation_roll(simulation, 100) < simulation->loss
                              ? simulation_roll(simulation, 900)
                              : simulation->latency;

        *packet = (struct packet){
            .from = node, .to = node_named(simulation, name), .arrives = simulation->now + delay};
        msgpack_write(&packet->packed, message);
        TAILQ_INSERT_TAIL(&simulation->packets, packet, link);
    }
    return true;
}

static bool is_congested(void *owner, const char *name UNUSED)
{
    return simulation_roll(((struct simulated_node *)owner)->simulation, 4) == 0;
}

static void check_kv(void *owner)
{
    struct simulated_node *node = owner;
    const struct row *row;
    uint64_t hash = 1;

    CHECK(node->simulation, node->replica->applied < MOST_INDEXES);
    TAILQ_FOREACH(row, &node->replica->kv.history, by_version)
        hash = hash * 31 + row->version * 7 + row->packed.len + (unsigned char)row->key[0];

    uint64_t *first = &node->simulation->kv_at[node->replica->applied];

    CHECK(node->simulation, !*first || *first == hash);
    *first = hash;
}

static void boot(struct simulated_node *node, struct journal *journal)
{
    struct simulation *simulation = node->simulation;

    node->replica =
        replica_new(node->name, journal, &(struct replica_host){send_packet, is_congested, check_kv, node},
                    simulation_roll(simulation, UINT64_MAX), simulation->now);
    node->replica->snapshot_after = simulation->snapshot_after;
    node->replica->full_message = FULL_MESSAGE;
    node->due = simulation->now;
    for (size_t i = 0; i < MOST_NODES; i++)
        node->heard[i] = simulation->now;
}

static void boot_as_joiner(struct simulated_node *node)
{
    struct disk disk = flaky_disk_functions(&node->disk);
    struct error err;

    boot(node, journal_create(&disk, 1 + simulation_roll(node->simulation, INT64_MAX), &err));
}

void node_crash(struct simulated_node *node, bool power_too)
{
    if (node->replica)
        node->simulation->tally->snapshots += node->replica->journal->snapshot.index != 0;
    replica_free(node->replica);
    node->replica = NULL;
    node->disk.fails_in = 0;
    if (power_too)
        flaky_disk_cut_power(&node->disk);
}

void node_restart(struct simulated_node *node)
{
    struct disk disk = flaky_disk_functions(&node->disk);
    struct error err;

    if (node->replica || node->has_left)
        return;

    struct journal *journal = journal_open(&disk, buffer_bytes(&node->disk.cached), &err);

    CHECK(node->simulation, journal || (err.code == EBADMSG && node == node->simulation->damaged));
    if (journal)
        boot(node, journal);
    else
        boot_as_joiner(node);
}

static double silence(void *owner, const char *name)
{
    struct simulated_node *node = owner;

    return (double)(node->simulation->now - node->heard[name[0] - 'a']) / 1000;
}

/* A node's request for membership, which another node proposes. */
struct application {
    struct simulated_node *applicant;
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

static bool plan_stage(struct simulated_node *node, struct simulated_node *proposer,
                       struct transaction *transaction, enum stage stage)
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
    ((struct simulated_node *)context)->is_asking = false;
}

static void seek_membership(struct simulated_node *node, const struct member *member)
{
    struct simulated_node *contact = simulation_any_node(node->simulation);
    bool is_member =
        member && member->id == node->replica->raft.id && (member->pub || member->stage == STAGE_LEAVING);

    if (is_member && member->stage != STAGE_LEAVING &&
        (member->stage == STAGE_JOINING || node == node->simulation->leaver)) {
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
static void run_membership(struct simulated_node *node)
{
    struct simulation *simulation = node->simulation;
    struct arena *arena = arena_new();
    struct members members = members_read(arena, node->replica, NULL);
    struct reconfigure reconfigure = simulation->policy;
    const struct member *own = members_find(members, node->name);
    const struct member *leaver = simulation->leaver ? members_find(members, simulation->leaver->name) : NULL;

    reconfigure.replica = node->replica;
    reconfigure.owner = node;
    reconfigure_step(&reconfigure, members);
    if (!node->is_asking)
        seek_membership(node, own);
    if (node == simulation->damaged && own && own->id == node->replica->raft.id &&
        own->stage == STAGE_SERVING)
        simulation->damaged = NULL;
    if (leaver && leaver->stage == STAGE_LEAVING && !leaver->is_listed && !simulation->leaver->has_left) {
        simulation->leaver->has_left = true;
        simulation->tally->removed++;
    }
    arena_free(arena);
}

static void run(struct simulated_node *node)
{
    struct simulation *simulation = node->simulation;
    struct replica *replica = node->replica;
    raft_term term = raft_current_term(&replica->raft);

    node->due = replica_run(replica);
    if (replica->failed) {
        simulation_check(simulation, strcmp(replica->failure.text, "the power has gone") == 0,
                         replica->failure.text);
        node_crash(node, true);
    } else if (replica->raft.state == RAFT_LEADER) {
        CHECK(simulation, term < MOST_INDEXES);
        CHECK(simulation, !simulation->leader_in[term] || simulation->leader_in[term] == replica->raft.id);
        simulation->leader_in[term] = replica->raft.id;
    }
}

/* A rewrite takes a while, and now and then fails. */
static void run_rewrite(struct simulated_node *node)
{
    struct simulation *simulation = node->simulation;

    if (!node->replica || node->replica->journal->rewrite.state != REWRITE_RUNNING ||
        simulation_roll(simulation, 12))
        return;
    journal_note_rewritten(node->replica->journal,
                           simulation_roll(simulation, 20) ? node->disk.rewrite.len : 0);
    node->due = simulation->now;
}

void simulation_deliver_due(struct simulation *simulation)
{
    struct arena *arena = arena_new();
    struct packet *packet;
    struct packet *next;
    struct error err;

    TAILQ_FOREACH_SAFE(packet, &simulation->packets, link, next) {
        if (packet->arrives > simulation->now)
            continue;
        TAILQ_REMOVE(&simulation->packets, packet, link);
        if (packet->to->replica && packet->from->side == packet->to->side) {
            replica_receive(packet->to->replica, packet->from->name,
                            msgpack_unpack(arena, buffer_bytes(&packet->packed), &err));
            packet->to->due = simulation->now;
        }
        buffer_free(&packet->packed);
        free(packet);
    }
    arena_free(arena);
}

void simulation_tick(struct simulation *simulation)
{
    simulation->now += TICK;
    for (struct simulated_node *node = simulation->nodes; node < simulation->nodes + simulation->count;
         node++) {
        if (node->has_left)
            node_crash(node, false);
        if (node->replica)
            node->replica->now = simulation->now;
        for (size_t i = 0; i < simulation->count; i++)
            node->heard[i] = can_reach(node, &simulation->nodes[i]) ? simulation->now : node->heard[i];
    }
    simulation_deliver_due(simulation);
    for (struct simulated_node *node = simulation->nodes; node < simulation->nodes + simulation->count;
         node++) {
        bool is_maintained = node->replica && !node->replica->failed && simulation_roll(simulation, 10) == 0;

        run_rewrite(node);
        if (is_maintained)
            run_membership(node);
        if (node->replica && (is_maintained || node->due <= simulation->now))
            run(node);
    }
}

void simulation_found(struct simulation *simulation)
{
    struct arena *arena = arena_new();
    struct value *founders = value_list(arena);
    size_t founder_count = simulation_roll(simulation, 2) ? 3 : 5;
    struct error err;

    simulation->count = founder_count + simulation_roll(simulation, 2);
    simulation->latency = simulation_roll(simulation, 3) * TICK;
    simulation->snapshot_after = 1 + simulation_roll(simulation, 100);
    simulation->policy = (struct reconfigure){
        NULL, simulation_roll(simulation, 2) * 3, 3, simulation_roll(simulation, 2), 0.5, .silence = silence};
    TAILQ_INIT(&simulation->packets);
    for (size_t i = 0; i < simulation->count; i++) {
        simulation->nodes[i] =
            (struct simulated_node){simulation, {(char)('a' + i)}, {.dice = &simulation->dice}};
        if (i < founder_count)
            list_append_text(founders, simulation->nodes[i].name);
    }
    for (struct simulated_node *node = simulation->nodes; node < simulation->nodes + founder_count; node++) {
        struct disk disk = flaky_disk_functions(&node->disk);
        struct journal *journal = journal_create(&disk, replica_founder_id(node->name), &err);

        assert_true(replica_found(journal, founders, &err));
        boot(node, journal);
    }
    if (founder_count < simulation->count)
        boot_as_joiner(&simulation->nodes[founder_count]);
    arena_free(arena);
}
