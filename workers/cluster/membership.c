#include "workers/cluster/membership.h"

#include <time.h>

#include "common/base/log.h"
#include "transport/rpc/cluster.h"
#include "workers/cluster/change.h"
#include "workers/cluster/peers.h"
#include "workers/cluster/shared_secrets.h"

struct reconfigure membership_reconfigure_options(struct cluster *cluster)
{
    const struct config *config = cluster->config;

    return (struct reconfigure){
        .replica = cluster->replica,
        .most_voters = config->cluster_max_voters,
        .fewest_voters = config->cluster_min_voters,
        .replaces_voters = config->cluster_auto_replace_voters && cluster->checks_health,
        .voter_timeout = config->cluster_voter_timeout,
        .demote_cooldown = config->cluster_demote_cooldown,
        .unix_time = (double)time(NULL),
        .silence = peers_silence,
        .owner = cluster,
    };
}

static bool plan_admission(void *context, struct transaction *transaction, struct error *err)
{
    const struct change *change = context;

    return members_admit(change->cluster->replica, transaction, change->arguments, err);
}

void membership_serve_admit(void *owner, struct ipc_request *request)
{
    static const struct change_kind kind = {plan_admission};
    const struct peer_link *link = owner;
    struct member *applicant = arena_alloc(request->arena, sizeof *applicant);

    if (!value_is(request->body, VALUE_INT) || request->body->integer <= 0 ||
        !link->cluster->progress.is_ready) {
        ipc_refuse(request, "%s is not ready to admit it", link->cluster->identity.name);
        return;
    }
    log_info("Admitting the master %s to the cluster", link->hello.name);
    *applicant = (struct member){arena_copy(request->arena, bytes_of(link->hello.name)),
                                 (raft_id)request->body->integer,
                                 arena_copy(request->arena, bytes_of(link->hello.pub)), link->hello.port};
    change_propose(link->cluster, request, &kind, applicant);
}

static const char *name_in(const struct change *change)
{
    const struct cluster_remove_peer *order = change->arguments;

    return order->name;
}

static bool plan_removal(void *context, struct transaction *transaction, struct error *err)
{
    const struct change *change = context;
    struct reconfigure reconfigure = membership_reconfigure_options(change->cluster);
    struct members members = members_read(transaction->arena, change->cluster->replica, transaction);
    struct member *member = members_find(members, name_in(change));
    size_t staying = 0;

    if (!member)
        return error_set(err, "%s is not a member of the cluster", name_in(change));
    for (size_t i = 0; i < members.count; i++)
        staying += &members.all[i] != member && members.all[i].stage != STAGE_LEAVING;
    if (!staying)
        return error_set(err, "%s is the last member, and cannot be removed", member->name);
    if (!reconfigure_can_spare(&reconfigure, members, member))
        return error_set(err, "without %s there would be " NO_QUORUM ": remove the silent members first",
                         member->name);
    member->stage = STAGE_LEAVING;
    members_write(transaction, member);
    return true;
}

/* A member that removes itself is not told of the end. */
static bool has_left(const struct change *change)
{
    const struct member *member = members_find(change->cluster->members, name_in(change));

    return !member || member->stage != STAGE_LEAVING ||
           strcmp(member->name, change->cluster->identity.name) == 0;
}

void membership_serve_remove(void *owner, struct ipc_request *request)
{
    static const struct change_kind kind = {plan_removal, has_left};
    struct cluster_remove_peer *order = arena_alloc(request->arena, sizeof *order);

    if (cluster_remove_peer_receive(request, order))
        change_propose(owner, request, &kind, order);
}

static const struct member *first_removed(const struct cluster *cluster, struct members members)
{
    for (size_t i = 0; i < members.count; i++) {
        if (members.all[i].stage == STAGE_LEAVING &&
            !server_named(&cluster->replica->members, members.all[i].name))
            return &members.all[i];
    }
    return NULL;
}

/* The new keys come only now that the log no longer goes to the member that left. */
static bool plan_cleanup(void *context, struct transaction *transaction, struct error *err UNUSED)
{
    const struct cluster *cluster = context;
    const struct member *removed =
        first_removed(cluster, members_read(transaction->arena, cluster->replica, transaction));

    if (removed)
        members_remove(transaction, removed);
    transaction_get(transaction, CLUSTER_TABLE, "sessions");
    if (removed || shared_secrets_are_old(cluster))
        shared_secrets_rotate(transaction, true);
    return true;
}

static void on_cleaned_up(void *context, const struct error *failure UNUSED)
{
    ((struct cluster *)context)->is_cleaning_up = false;
}

/* The context is a peer, which outlives any proposal. */
static bool plan_demotion_record(void *context, struct transaction *transaction, struct error *err UNUSED)
{
    const struct peer *peer = context;

    transaction_set(transaction, DEMOTED_TABLE, peer->name, value_int(transaction->arena, time(NULL)));
    return true;
}

static void on_demotion_recorded(void *context, const struct error *failure)
{
    const struct peer *peer = context;

    if (failure)
        log_warning("%s may be promoted again before cluster_demote_cooldown: %s", peer->name, failure->text);
}

void membership_tick(struct cluster *cluster)
{
    struct replica *replica = cluster->replica;

    /* Until the key is committed, the founders are known only as the first members. */
    if (!replica || !replica_may_reconfigure(replica) || !cluster->identity.incarnation)
        return;

    struct reconfigure reconfigure = membership_reconfigure_options(cluster);
    const struct member *demoted = reconfigure_step(&reconfigure, cluster->members);

    if (demoted) {
        log_warning("Making %s a learner, as it has been silent for cluster_voter_timeout", demoted->name);
        propose(replica, USUAL_TIMEOUT, plan_demotion_record, on_demotion_recorded,
                peers_get(cluster, demoted->name));
    }
    if (!replica_may_reconfigure(replica))
        return;
    if (!cluster->is_cleaning_up && (first_removed(cluster, cluster->members) ||
                                     (cluster->checks_health && shared_secrets_are_old(cluster)))) {
        cluster->is_cleaning_up = true;
        propose(replica, USUAL_TIMEOUT, plan_cleanup, on_cleaned_up, cluster);
    }
    cluster->checks_health = false;
}
