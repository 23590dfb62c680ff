#include "workers/cluster/view.h"

#include <stdlib.h>

#include "workers/cluster/identity.h"
#include "workers/cluster/link.h"
#include "workers/cluster/membership.h"
#include "workers/cluster/mirror.h"
#include "workers/cluster/peers.h"
#include "workers/cluster/shared_secrets.h"

const struct seat *view_own_seat(const struct cluster *cluster)
{
    const struct seat *seat = seats_find(cluster->seats, cluster->identity.name);

    return seat && cluster->replica && seat->id == cluster->replica->raft.id ? seat : NULL;
}

static void set_version(struct value *view, const char *key, uint64_t version)
{
    map_set_int(view, key, version ? (int64_t)version : -1);
}

static void describe_members(const struct cluster *cluster, struct value *view)
{
    struct value *members = value_list(view->arena);
    struct value *voters = value_list(view->arena);
    struct value *learners = value_list(view->arena);

    for (const struct seat *seat = cluster->seats.all; seat < cluster->seats.all + cluster->seats.count;
         seat++) {
        if (seat->stage != STAGE_LEAVING)
            list_append_text(members, seat->name);
        if (seat->votes || seat->stage != STAGE_LEAVING)
            list_append_text(seat->votes ? voters : learners, seat->name);
    }
    map_set_text(view, "node_id", cluster->identity.name);
    map_set(view, "members", members);
    map_set(view, "voters", voters);
    map_set(view, "learners", learners);
    set_version(view, "membership_version", cluster->replica ? cluster->replica->members_index : 0);
}

/* A ring's nodes are those of its founding voters that are still members. */
static void describe_rings(const struct ledger *ledger, struct value *view)
{
    struct value *rings = ledger_table(view->arena, ledger, RINGS_TABLE);
    struct value *routes = ledger_table(view->arena, ledger, ROUTES_TABLE);

    for (size_t i = 0; i < rings->count; i++) {
        const struct value *founders = map_get(rings->entries[i].value, "founding_voters");
        struct value *nodes = value_list(view->arena);

        for (size_t each = 0; each < founders->count; each++) {
            if (list_contains(map_get(view, "members"), founders->items[each]))
                list_append(nodes, founders->items[each]);
        }
        map_set(rings->entries[i].value, "nodes", nodes);
    }
    map_set(view, "rings", rings);
    map_set(view, "routes", routes);
    set_version(view, "registry_version", ledger_table_version(ledger, RINGS_TABLE));
    set_version(view, "routing_version", ledger_table_version(ledger, ROUTES_TABLE));
}

static void close_links_to_the_departed(struct cluster *cluster, struct seats before)
{
    for (size_t i = 0; i < before.count; i++) {
        if (!seats_find(cluster->seats, before.all[i].name))
            links_close(cluster, before.all[i].name, "it has left the cluster");
    }
}

static void rebuild(struct cluster *cluster, const struct ledger *ledger)
{
    struct arena *former = cluster->view_arena;
    struct seats before = cluster->seats;
    struct arena *arena = arena_new();
    struct value *view = value_map(arena);

    cluster->view_arena = arena;
    cluster->seats = cluster->replica ? seats_read(arena, cluster->replica, NULL) : (struct seats){0};
    describe_members(cluster, view);
    describe_rings(ledger, view);
    cluster->view = view;
    cluster->job_ring = ring_of_jobs(arena, view);
    close_links_to_the_departed(cluster, before);
    arena_free(former);
}

/* It rises with any change to what the view is made from. */
static uint64_t version_of_sources(const struct replica *replica)
{
    return replica->members_index + ledger_table_version(&replica->ledger, SEATS_TABLE) +
           ledger_table_version(&replica->ledger, RINGS_TABLE) +
           ledger_table_version(&replica->ledger, ROUTES_TABLE);
}

static void adopt_cluster_key(struct cluster *cluster)
{
    const struct row *row = ledger_find(&cluster->replica->ledger, CLUSTER_TABLE, "key");
    struct arena *arena = arena_new();
    struct error err;

    if (row && !identity_adopt(cluster, row_value(arena, row), &err))
        worker_stop_daemon(cluster->worker, EXIT_FAILURE, err.text);
    arena_free(arena);
}

void view_follow_ledger(void *owner)
{
    struct cluster *cluster = owner;
    struct ledger empty;

    if (!cluster->replica) {
        ledger_init(&empty);
        rebuild(cluster, &empty);
        return;
    }
    if (cluster->view_version != version_of_sources(cluster->replica)) {
        cluster->view_version = version_of_sources(cluster->replica);
        rebuild(cluster, &cluster->replica->ledger);
    }
    cluster->progress.retry_at = 0;
    if (!cluster->identity.birth)
        adopt_cluster_key(cluster);
    mirror_note_changes(cluster->mirror);
    if (cluster->progress.is_ready)
        shared_secrets_install(cluster);
}

static struct value *names_where(struct arena *arena, struct cluster *cluster,
                                 bool (*holds)(const struct steward *, const struct seat *))
{
    struct steward steward = membership_steward(cluster);
    struct value *names = value_list(arena);

    for (size_t i = 0; cluster->replica && i < cluster->seats.count; i++) {
        if (holds(&steward, &cluster->seats.all[i]))
            list_append_text(names, cluster->seats.all[i].name);
    }
    return names;
}

void view_serve(void *owner, struct ipc_request *request)
{
    struct cluster *cluster = owner;
    struct arena *arena = request->arena;
    const struct raft_server *leader = cluster->replica ? replica_leader(cluster->replica) : NULL;
    struct value *view = value_map(arena);

    map_update(view, cluster->view);
    map_set(view, "leader_id", leader ? value_text(arena, leader->address) : value_null());
    map_set_int(view, "term", cluster->replica ? (int64_t)raft_current_term(&cluster->replica->raft) : 0);
    map_set(view, "unhealthy_voters", names_where(arena, cluster, steward_is_unhealthy));
    map_set(view, "recently_demoted", names_where(arena, cluster, steward_is_cooling_down));
    map_set(view, "is_ready", value_bool(cluster->progress.is_ready));
    map_set_int(view, "jobs_left_to_owners", (int64_t)cluster->jobs_left_to_owners);
    ipc_reply(request, view);
}

static void update_figures(void *context)
{
    struct cluster *cluster = context;
    const struct replica *replica = cluster->replica;
    const struct raft_server *leader = replica ? replica_leader(cluster->replica) : NULL;

    cluster->figures = (struct raft_figures){
        .ready = cluster->progress.is_ready,
        .has_leader = leader != NULL,
        .is_leader = leader && leader->id == replica->raft.id,
        .term = replica ? raft_current_term(&replica->raft) : 0,
        .applied = replica ? replica->applied : 0,
        .voters = map_get(cluster->view, "voters")->count,
        .learners = map_get(cluster->view, "learners")->count,
    };
}

void view_report_figures(struct cluster *cluster)
{
    struct worker *worker = cluster->worker;

    worker_before_report(worker, update_figures, cluster);
    worker_report(worker, "ready", &cluster->figures.ready);
    worker_report(worker, "raft_has_leader", &cluster->figures.has_leader);
    worker_report(worker, "raft_is_leader", &cluster->figures.is_leader);
    worker_report(worker, "raft_term", &cluster->figures.term);
    worker_report(worker, "raft_applied", &cluster->figures.applied);
    worker_report(worker, "raft_voters", &cluster->figures.voters);
    worker_report(worker, "raft_learners", &cluster->figures.learners);
    worker_report_total(worker, "elections", &cluster->elections);
    worker_report_total(worker, "masters_refused", &cluster->refused);
    worker_report(worker, "changes_waiting", &cluster->changes_under_way);
    worker_report(worker, "unpublished_bytes", &cluster->unpublished_bytes);
    worker_report_total(worker, "copies_waited", &cluster->queues.copies_waited);
    worker_report_total(worker, "copies_deferred", &cluster->queues.copies_deferred);
    worker_report_total(worker, "jobs_waited", &cluster->queues.jobs_waited);
    worker_report_total(worker, "messages_dropped", &cluster->queues.messages_dropped);
    worker_report_total(worker, "requests_refused", &cluster->queues.requests_refused);
}
