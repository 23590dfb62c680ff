#include "workers/cluster/join.h"

#include <bsd/string.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "store/pki/secrets.h"
#include "workers/cluster/bootstrap.h"
#include "workers/cluster/health.h"
#include "workers/cluster/identity.h"
#include "workers/cluster/key_files.h"
#include "workers/cluster/log_limited.h"
#include "workers/cluster/minion_keys.h"
#include "workers/cluster/peers.h"
#include "workers/cluster/shared_secrets.h"
#include "workers/cluster/state.h"
#include "workers/cluster/view.h"
#include "workers/cluster/watch.h"

static const double RETRY_SECONDS = 1;
static const double KEY_SECONDS = 600;

void join_note_caught_up(struct cluster *cluster)
{
    cluster->progress.is_caught_up = true;
    key_files_start(cluster->key_files);
}

static void end_step(struct cluster *cluster, const char *failure, double pause)
{
    cluster->progress.is_busy = false;
    cluster->progress.retry_at = failure ? clock_steady() + pause : 0;
    if (failure && !cluster->progress.is_removed)
        log_limited(cluster, "This member %s: %s",
                    cluster->progress.is_ready ? "serves from its own copy" : "is not ready", failure);
}

static void on_step_done(void *context, const struct error *failure)
{
    struct cluster *cluster = context;

    /* A step that found no majority has waited already. */
    end_step(cluster, failure ? failure->text : NULL, failure && failure->code ? 0 : RETRY_SECONDS);
    if (!failure)
        join_note_caught_up(cluster);
}

static void take_step(struct cluster *cluster, proposal_plan *plan)
{
    cluster->progress.is_busy = true;
    propose(cluster->replica, USUAL_TIMEOUT, plan, on_step_done, cluster);
}

static bool plan_own_member(void *context, struct transaction *transaction, struct error *err)
{
    const struct cluster *cluster = context;
    struct member own = {cluster->identity.name, cluster->replica->raft.id, cluster->identity.pub,
                         cluster->config->cluster_pool_port};

    return members_admit(cluster->replica, transaction, &own, err);
}

struct key_proposal {
    struct cluster *cluster;
    struct arena *arena;
    struct value *row;
};

static bool plan_key(void *context, struct transaction *transaction, struct error *err UNUSED)
{
    const struct key_proposal *proposal = context;

    if (transaction_get(transaction, CLUSTER_TABLE, "key"))
        return true;
    transaction_set(transaction, CLUSTER_TABLE, "key", proposal->row);
    shared_secrets_rotate(transaction, true);
    return true;
}

static void on_key_proposed(void *context, const struct error *failure)
{
    struct key_proposal *proposal = context;

    on_step_done(proposal->cluster, failure);
    arena_free(proposal->arena);
}

static struct value *find_pair(void *context, struct arena *arena, struct error *err)
{
    return identity_cluster_pair(arena, ((struct cluster *)context)->config, err);
}

static void on_pair_found(void *context, const struct value *pair, const char *failure)
{
    struct cluster *cluster = context;

    if (!pair) {
        end_step(cluster, failure, RETRY_SECONDS);
        return;
    }

    struct arena *arena = arena_new();
    struct key_proposal *proposal = arena_alloc(arena, sizeof *proposal);

    *proposal = (struct key_proposal){cluster, arena, value_copy(arena, pair)};
    map_set_text(proposal->row, "birth", nonce_new(arena));
    map_set(proposal->row, "founders", bootstrap_founders(arena, cluster));
    propose(cluster->replica, USUAL_TIMEOUT, plan_key, on_key_proposed, proposal);
}

/* A founder that has a key proposes it. The leader makes one only if it sees none that has. */
static void agree_on_key(struct cluster *cluster)
{
    bool makes_one = cluster->replica->raft.state == RAFT_LEADER;
    const struct peer_link *link;

    TAILQ_FOREACH(link, &cluster->links, link)
        makes_one &= !link->is_open || !link->hello.cluster_pub.len ||
                     !members_find(cluster->members, link->hello.name);
    if (!cluster->identity.cluster_key && !makes_one)
        return;
    cluster->progress.is_busy = true;
    task_queue_add(&cluster->long_tasks, KEY_SECONDS, find_pair, on_pair_found, cluster);
}

static bool plan_import(void *context, struct transaction *transaction, struct error *err UNUSED)
{
    struct cluster *cluster = context;

    cluster->progress.has_imported = !minion_keys_import(cluster, transaction);
    return true;
}

static void on_roots_sent(void *context, const struct value *sent, const char *failure)
{
    struct cluster *cluster = context;
    struct error err;
    bool is_empty = value_truthy(map_get(sent, "is_empty"));

    cluster->progress.has_roots = sent && !is_empty;
    if (is_empty && !cluster->progress.rootless)
        cluster->progress.rootless = value_map(cluster->arena);
    if (is_empty)
        map_set(cluster->progress.rootless, cluster->progress.asked_for_roots, value_null());
    if (!sent)
        error_format(&err, "it cannot take the cluster's roots: %s", failure);
    end_step(cluster, sent ? NULL : err.text, RETRY_SECONDS);
}

static bool is_named(const struct cluster *cluster, const char *name)
{
    return list_contains(cluster->identity.founders, &(struct value){VALUE_TEXT, .text = bytes_of(name)}) ||
           (cluster->progress.contact && strcmp(cluster->progress.contact, name) == 0);
}

/*
 * Members' roots differ until someone syncs them, so they come from one that this master was pointed at: the
 * lowest such name that serves and is in reach. Another will do if none of those serves, or has any. While no
 * one serves yet, the lowest name in reach keeps its own. NULL to wait.
 */
static const struct member *source_of_roots(const struct cluster *cluster, const struct member *own)
{
    const struct member *lowest = NULL;
    const struct member *lowest_serving = NULL;
    bool some_serve = false;
    bool named_serves = false;

    for (const struct member *member = cluster->members.all;
         member < cluster->members.all + cluster->members.count; member++) {
        bool serves = member->stage == STAGE_SERVING && !map_get(cluster->progress.rootless, member->name);
        bool is_present = member == own || (member->stage != STAGE_LEAVING &&
                                            links_find(cluster, member->name, LINK_KIND_RAFT));

        if (serves && is_present && is_named(cluster, member->name))
            return member;
        some_serve |= serves;
        named_serves |= serves && is_named(cluster, member->name);
        lowest = !lowest && is_present ? member : lowest;
        lowest_serving = !lowest_serving && serves && is_present ? member : lowest_serving;
    }
    if (cluster->progress.rootless)
        return lowest_serving ? lowest_serving : own;
    if (some_serve)
        return named_serves ? NULL : lowest_serving;
    return lowest == own ? own : NULL;
}

static void fetch_roots(struct cluster *cluster, const struct member *own)
{
    const struct member *source =
        cluster->config->cluster_isolated_filesystem ? source_of_roots(cluster, own) : own;
    struct ipc *ipc = source && source != own ? links_ipc(cluster, source->name, LINK_KIND_DATA) : NULL;

    cluster->progress.has_roots = source == own;
    if (!source && clock_steady() > cluster->started + cluster->config->cluster_join_timeout)
        log_limited(cluster,
                    "This member is not ready: it waits for the roots from one of its cluster_peers");
    if (ipc) {
        cluster->progress.is_busy = true;
        strlcpy(cluster->progress.asked_for_roots, source->name, sizeof cluster->progress.asked_for_roots);
        ipc_call(ipc, "send_roots", NULL, on_roots_sent, cluster);
    }
}

static bool plan_serving(void *context, struct transaction *transaction, struct error *err UNUSED)
{
    const struct cluster *cluster = context;
    struct member *own =
        members_find(members_read(transaction->arena, cluster->replica, transaction), cluster->identity.name);

    if (own && own->id == cluster->replica->raft.id && own->stage == STAGE_JOINING) {
        own->stage = STAGE_SERVING;
        members_write(transaction, own);
    }
    return true;
}

static void finish_joining(struct cluster *cluster, const struct member *own)
{
    struct join_progress *progress = &cluster->progress;

    if (!progress->has_imported && own->id == replica_founder_id(own->name)) {
        take_step(cluster, plan_import);
        return;
    }
    if (!progress->has_roots)
        fetch_roots(cluster, own);
    if (progress->has_roots)
        take_step(cluster, plan_serving);
}

static void take_next_step(struct cluster *cluster, const struct member *own)
{
    if (!cluster->replica || !state_is_formed(cluster))
        bootstrap_advance(cluster);
    else if (!cluster->progress.is_caught_up)
        take_step(cluster, NULL);
    else if (!own)
        log_limited(cluster, "This master's log has no member %s: if its id has changed, delete pki_dir/raft",
                    cluster->identity.name);
    else if (own->pub && strcmp(own->pub, cluster->identity.pub) != 0)
        log_limited(cluster, "This master's key does not match the one that the cluster has for %s",
                    own->name);
    else if (!own->pub || own->port != cluster->config->cluster_pool_port)
        take_step(cluster, plan_own_member);
    else if (!cluster->identity.incarnation)
        agree_on_key(cluster);
    else if (own->stage == STAGE_JOINING)
        finish_joining(cluster, own);
}

static void start_serving(struct cluster *cluster)
{
    cluster->progress.is_ready = true;
    shared_secrets_install(cluster);
    watch_tick(cluster->watch);
    health_set_ready(cluster->config, true);
}

static bool has_links_for_data(const struct cluster *cluster)
{
    for (size_t i = 0; i < cluster->members.count; i++) {
        const struct member *member = &cluster->members.all[i];

        if (peers_is_member(cluster, member) && links_find(cluster, member->name, LINK_KIND_RAFT) &&
            !links_find(cluster, member->name, LINK_KIND_DATA))
            return false;
    }
    return true;
}

static void serve_if_able(struct cluster *cluster, const struct member *own)
{
    const struct config *config = cluster->config;
    bool has_waited = clock_steady() > cluster->started + config->cluster_join_timeout;

    if (cluster->progress.is_ready || !own || own->stage != STAGE_SERVING || !cluster->identity.incarnation)
        return;
    if (has_waited && config->cluster_isolated_filesystem)
        key_files_start(cluster->key_files);
    if (key_files_has_work(cluster->key_files) ||
        !(has_waited || (cluster->progress.is_caught_up && has_links_for_data(cluster))))
        return;
    if (cluster->progress.is_caught_up)
        log_info("This master is ready, as the member %s of the cluster %s", own->name, config->cluster_id);
    else
        log_warning("No leader within cluster_join_timeout, so this member serves from its own copy");
    start_serving(cluster);
}

static void stop_serving(struct cluster *cluster)
{
    struct error err;

    if (cluster->progress.has_left)
        return;
    cluster->progress.has_left = true;
    cluster->progress.is_ready = false;
    if (!secrets_withdraw(cluster->config, &err))
        worker_fail(cluster->worker, err.text);
    ipc_tell(cluster->publisher, "dismiss_all", NULL);
    health_set_ready(cluster->config, false);
    log_warning("This master has been removed from the cluster %s, and serves no minion. To have it join "
                "again, stop it and delete %s/raft",
                cluster->config->cluster_id, cluster->config->pki_dir);
}

void join_note_removed(struct cluster *cluster)
{
    struct error err;

    cluster->progress.is_removed = true;
    stop_serving(cluster);
    links_close(cluster, NULL, "this master has left the cluster");
    if (!file_replace(state_path(cluster->arena, cluster->config, STATE_REMOVED), BYTES(""), 0600, &err))
        log_error("%s", err.text);
}

void join_advance(struct cluster *cluster)
{
    const struct member *own = view_own_member(cluster);
    const struct join_progress *progress = &cluster->progress;

    if (progress->is_removed || (own && own->stage == STAGE_LEAVING) ||
        (cluster->replica && members_id_was_removed(cluster->replica, cluster->replica->raft.id))) {
        stop_serving(cluster);
        return;
    }
    if (!progress->is_busy && clock_steady() >= progress->retry_at)
        take_next_step(cluster, own);
    serve_if_able(cluster, view_own_member(cluster));
}
