#include "workers/cluster/bootstrap.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/value/print.h"
#include "workers/cluster/gather.h"
#include "workers/cluster/log_limited.h"
#include "workers/cluster/peers.h"
#include "workers/cluster/state.h"

static const double ROUND_SECONDS = 0.1;
static const double ANSWER_SECONDS = 2;
/* A peer that has neither answered nor refused by then is taken not to have started. */
static const double FIRST_CONTACT_SECONDS = 2;
static const double REAPPLY_SECONDS = 1;
static const double QUIET_SECONDS = 10;

struct value *bootstrap_founders(struct arena *arena, const struct cluster *cluster)
{
    const struct raft_configuration *first = &cluster->replica->raft.configuration;
    struct value *names = map_get(kv_get(arena, &cluster->replica->kv, CLUSTER_TABLE, "key"), "founders");

    if (names)
        return names;
    names = value_list(arena);
    for (unsigned i = 0; i < first->n; i++)
        list_append_text(names, first->servers[i].address);
    return names;
}

void bootstrap_serve_status(void *owner, struct ipc_request *request)
{
    const struct peer_link *link = owner;
    const struct cluster *cluster = link->cluster;
    const struct member *member = members_find(cluster->members, link->hello.name);
    struct value *status = value_map(request->arena);

    map_set(status, "is_formed", value_bool(state_is_formed(cluster)));
    map_set(status, "is_ready", value_bool(cluster->progress.is_ready));
    if (!state_is_formed(cluster) && !state_has(cluster->config, STATE_DAMAGED))
        map_set(status, "list", cluster->identity.founders);
    if (member && !member->pub && member->stage == STAGE_JOINING)
        map_set(status, "founders", bootstrap_founders(request->arena, cluster));
    ipc_reply(request, status);
}

/* A summary of the peers' answers. */
struct peer_summary {
    size_t formed;
    /* How many of the formed peers list this master as a founder that has never started. */
    size_t unstarted_founder;
    const struct value *founders;
    const char *contact;
    size_t agreeing; /* unformed, with the same list */
    size_t silent;
};

static struct peer_summary summarize(const struct cluster *cluster, const struct value *answers)
{
    struct peer_summary peer_summary = {0};

    for (size_t i = 0; i < answers->count; i++) {
        const struct value *status = map_get(answers->entries[i].value, "result");

        peer_summary.silent += !status;
        peer_summary.formed += value_truthy(map_get(status, "is_formed"));
        peer_summary.agreeing += value_equal(cluster->identity.founders, map_get(status, "list"));
        if (value_is(map_get(status, "founders"), VALUE_LIST)) {
            peer_summary.unstarted_founder++;
            peer_summary.founders = map_get(status, "founders");
        }
        if (!peer_summary.contact && value_truthy(map_get(status, "is_ready")))
            peer_summary.contact = value_cstring(answers->entries[i].key);
    }
    return peer_summary;
}

static void found(struct cluster *cluster, const struct value *founders)
{
    struct error err;

    log_info("Founding the cluster %s with %s", cluster->config->cluster_id,
             value_str(cluster->arena, founders));
    cluster->progress.retry_at = 0;
    if (!state_begin(cluster, founders, &err))
        worker_fail(cluster->worker, err.text);
}

static void on_admitted(void *context, const struct value *admitted, const char *failure)
{
    struct cluster *cluster = context;

    cluster->progress.is_busy = false;
    /* The leader now sends the log. */
    cluster->progress.retry_at = state_is_formed(cluster) ? 0 : clock_steady() + REAPPLY_SECONDS;
    if (!admitted)
        log_limited(cluster, "Cannot join the cluster yet: %s", failure);
}

static void apply_to(struct cluster *cluster, const char *contact)
{
    struct ipc *ipc = links_ipc(cluster, contact, LINK_KIND_RAFT);
    struct error err;

    if (!ipc)
        return;
    if (!cluster->replica && !state_begin(cluster, NULL, &err)) {
        worker_fail(cluster->worker, err.text);
        return;
    }
    log_info("Asking %s for membership of the cluster %s", contact, cluster->config->cluster_id);
    cluster->progress.has_applied = true;
    if (!cluster->progress.contact || strcmp(cluster->progress.contact, contact) != 0)
        cluster->progress.contact = arena_copy(cluster->arena, bytes_of(contact));
    cluster->progress.is_busy = true;
    ipc_call(ipc, "admit", &(struct value){VALUE_INT, .integer = (int64_t)cluster->replica->raft.id},
             on_admitted, cluster);
}

static void on_statuses(void *context, const struct value *answers)
{
    struct cluster *cluster = context;
    struct peer_summary peer_summary = summarize(cluster, answers);
    const struct value *list = cluster->identity.founders;
    double waited = clock_steady() - cluster->started;
    /* A founder's id is for one life only, and any peer may be the one who knows that this is a second. */
    bool may_found = !peer_summary.silent && (peers_all_tried(cluster) || waited > FIRST_CONTACT_SECONDS) &&
                     !cluster->progress.has_applied && !state_has(cluster->config, STATE_DAMAGED);

    cluster->progress.is_busy = false;
    cluster->progress.retry_at = clock_steady() + ROUND_SECONDS;
    if (state_is_formed(cluster))
        return;
    if (peer_summary.formed && peer_summary.unstarted_founder == peer_summary.formed &&
        !state_has(cluster->config, STATE_DAMAGED)) {
        if (may_found)
            found(cluster, peer_summary.founders);
    } else if (peer_summary.contact) {
        apply_to(cluster, peer_summary.contact);
    } else if (!peer_summary.formed && may_found && peer_summary.agreeing + 1 > list->count / 2) {
        found(cluster, list);
    } else if (waited > QUIET_SECONDS) {
        log_limited(cluster,
                    "This master serves no minion yet: none of its cluster_peers is a ready member, and no "
                    "majority of them is waiting with the same list");
    }
}

void bootstrap_advance(struct cluster *cluster)
{
    struct gather *gather = gather_new(cluster, on_statuses, cluster);
    const struct peer_link *link;

    cluster->progress.is_busy = true;
    TAILQ_FOREACH(link, &cluster->links, link) {
        if (link->is_open && link == links_find(cluster, link->hello.name, LINK_KIND_RAFT))
            gather_call(gather, link->hello.name, link->ipc, "standing", NULL);
    }
    gather_wait(gather, ANSWER_SECONDS);
}
