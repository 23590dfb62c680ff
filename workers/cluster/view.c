#include "workers/cluster/view.h"

#include <stdlib.h>

#include "workers/cluster/identity.h"
#include "workers/cluster/key_files.h"
#include "workers/cluster/link.h"
#include "workers/cluster/membership.h"
#include "workers/cluster/peers.h"
#include "workers/cluster/shared_secrets.h"

const struct member *view_own_member(const struct cluster *cluster)
{
    const struct member *member = members_find(cluster->members, cluster->identity.name);

    return member && cluster->replica && member->id == cluster->replica->raft.id ? member : NULL;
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

    for (const struct member *member = cluster->members.all;
         member < cluster->members.all + cluster->members.count; member++) {
        if (member->stage != STAGE_LEAVING)
            list_append_text(members, member->name);
        if (member->votes || member->stage != STAGE_LEAVING)
            list_append_text(member->votes ? voters : learners, member->name);
    }
    map_set_text(view, "node_id", cluster->identity.name);
    map_set(view, "members", members);
    map_set(view, "voters", voters);
    map_set(view, "learners", learners);
    set_version(view, "membership_version", cluster->replica ? cluster->replica->members_index : 0);
}

/* A ring's nodes are those of its founding voters that are still members. */
static void describe_rings(const struct kv *kv, struct value *view)
{
    struct value *rings = kv_table(view->arena, kv, RINGS_TABLE);
    struct value *routes = kv_table(view->arena, kv, ROUTES_TABLE);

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
    set_version(view, "registry_version", kv_table_version(kv, RINGS_TABLE));
    set_version(view, "routing_version", kv_table_version(kv, ROUTES_TABLE));
}

static void close_links_to_removed(struct cluster *cluster, struct members before)
{
    for (size_t i = 0; i < before.count; i++) {
        if (!members_find(cluster->members, before.all[i].name))
            links_close(cluster, before.all[i].name, "it has left the cluster");
    }
}

static void rebuild(struct cluster *cluster, const struct kv *kv)
{
    struct arena *former = cluster->view_arena;
    struct members before = cluster->members;
    struct arena *arena = arena_new();
    struct value *view = value_map(arena);

    cluster->view_arena = arena;
    cluster->members = cluster->replica ? members_read(arena, cluster->replica, NULL) : (struct members){0};
    describe_members(cluster, view);
    describe_rings(kv, view);
    cluster->view = view;
    cluster->job_ring = ring_of_jobs(arena, view);
    close_links_to_removed(cluster, before);
    arena_free(former);
}

/* A number that rises with any change to the tables that the view is made from. */
static uint64_t version_of_sources(const struct replica *replica)
{
    return replica->members_index + kv_table_version(&replica->kv, MEMBERS_TABLE) +
           kv_table_version(&replica->kv, RINGS_TABLE) + kv_table_version(&replica->kv, ROUTES_TABLE);
}

static void adopt_cluster_key(struct cluster *cluster)
{
    const struct row *row = kv_find(&cluster->replica->kv, CLUSTER_TABLE, "key");
    struct arena *arena = arena_new();
    struct error err;

    if (row && !identity_adopt(cluster, row_value(arena, row), &err))
        worker_stop_daemon(cluster->worker, EXIT_FAILURE, err.text);
    arena_free(arena);
}

void view_follow_kv(void *owner)
{
    struct cluster *cluster = owner;
    struct kv empty;

    if (!cluster->replica) {
        kv_init(&empty);
        rebuild(cluster, &empty);
        return;
    }
    if (cluster->view_version != version_of_sources(cluster->replica)) {
        cluster->view_version = version_of_sources(cluster->replica);
        rebuild(cluster, &cluster->replica->kv);
    }
    cluster->progress.retry_at = 0;
    if (!cluster->identity.incarnation)
        adopt_cluster_key(cluster);
    key_files_note_changes(cluster->key_files);
    if (cluster->progress.is_ready)
        shared_secrets_install(cluster);
}

static struct value *names_where(struct arena *arena, struct cluster *cluster,
                                 bool (*holds)(const struct reconfigure *, const struct member *))
{
    struct reconfigure reconfigure = membership_reconfigure_options(cluster);
    struct value *names = value_list(arena);

    for (size_t i = 0; cluster->replica && i < cluster->members.count; i++) {
        if (holds(&reconfigure, &cluster->members.all[i]))
            list_append_text(names, cluster->members.all[i].name);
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
    map_set(view, "unhealthy_voters", names_where(arena, cluster, reconfigure_is_unhealthy));
    map_set(view, "recently_demoted", names_where(arena, cluster, reconfigure_is_cooling_down));
    map_set(view, "is_ready", value_bool(cluster->progress.is_ready));
    map_set_int(view, "jobs_left_to_owners", (int64_t)cluster->jobs_left_to_owners);
    ipc_reply(request, view);
}

static void update_metrics(void *context)
{
    struct cluster *cluster = context;
    const struct replica *replica = cluster->replica;
    const struct raft_server *leader = replica ? replica_leader(cluster->replica) : NULL;

    cluster->metrics = (struct raft_metrics){
        .ready = cluster->progress.is_ready,
        .has_leader = leader != NULL,
        .is_leader = leader && leader->id == replica->raft.id,
        .term = replica ? raft_current_term(&replica->raft) : 0,
        .applied = replica ? replica->applied : 0,
        .voters = map_get(cluster->view, "voters")->count,
        .learners = map_get(cluster->view, "learners")->count,
    };
}

void view_report_metrics(struct cluster *cluster)
{
    struct worker *worker = cluster->worker;

    worker_before_report(worker, update_metrics, cluster);
    worker_report(worker, "ready", &cluster->metrics.ready);
    worker_report(worker, "raft_has_leader", &cluster->metrics.has_leader);
    worker_report(worker, "raft_is_leader", &cluster->metrics.is_leader);
    worker_report(worker, "raft_term", &cluster->metrics.term);
    worker_report(worker, "raft_applied", &cluster->metrics.applied);
    worker_report(worker, "raft_voters", &cluster->metrics.voters);
    worker_report(worker, "raft_learners", &cluster->metrics.learners);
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
