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

void bootstrap_serve_standing(void *owner, struct ipc_request *request)
{
    const struct link *link = owner;
    const struct cluster *cluster = link->cluster;
    const struct member *member = members_find(cluster->members, link->hello.name);
    struct value *standing = value_map(request->arena);

    map_set(standing, "is_formed", value_bool(state_is_formed(cluster)));
    map_set(standing, "is_ready", value_bool(cluster->progress.is_ready));
    if (!state_is_formed(cluster) && !state_has(cluster->config, STATE_DAMAGED))
        map_set(standing, "list", cluster->identity.founders);
    if (member && !member->pub && member->stage == STAGE_JOINING)
        map_set(standing, "founders", bootstrap_founders(request->arena, cluster));
    ipc_reply(request, standing);
}

/* What the answers come to. */
struct survey {
    size_t formed;
    size_t vacancies; /* of those, how many keep a founder's member for this master that it has never taken */
    const struct value *founders;
    const char *sponsor;
    size_t agreeing; /* unformed, with the same list */
    size_t silent;
};

static struct survey survey_of(const struct cluster *cluster, const struct value *answers)
{
    struct survey survey = {0};

    for (size_t i = 0; i < answers->count; i++) {
        const struct value *standing = map_get(answers->entries[i].value, "result");

        survey.silent += !standing;
        survey.formed += value_truthy(map_get(standing, "is_formed"));
        survey.agreeing += value_equal(cluster->identity.founders, map_get(standing, "list"));
        if (value_is(map_get(standing, "founders"), VALUE_LIST)) {
            survey.vacancies++;
            survey.founders = map_get(standing, "founders");
        }
        if (!survey.sponsor && value_truthy(map_get(standing, "is_ready")))
            survey.sponsor = value_cstring(answers->entries[i].key);
    }
    return survey;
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

static void apply_to(struct cluster *cluster, const char *sponsor)
{
    struct ipc *ipc = links_ipc(cluster, sponsor, LINK_KIND_RAFT);
    struct error err;

    if (!ipc)
        return;
    if (!cluster->replica && !state_begin(cluster, NULL, &err)) {
        worker_fail(cluster->worker, err.text);
        return;
    }
    log_info("Asking %s for membership of the cluster %s", sponsor, cluster->config->cluster_id);
    cluster->progress.has_applied = true;
    if (!cluster->progress.sponsor || strcmp(cluster->progress.sponsor, sponsor) != 0)
        cluster->progress.sponsor = arena_copy(cluster->arena, bytes_of(sponsor));
    cluster->progress.is_busy = true;
    ipc_call(ipc, "admit", &(struct value){VALUE_INT, .integer = (int64_t)cluster->replica->raft.id},
             on_admitted, cluster);
}

static void on_standings(void *context, const struct value *answers)
{
    struct cluster *cluster = context;
    struct survey survey = survey_of(cluster, answers);
    const struct value *list = cluster->identity.founders;
    double waited = clock_steady() - cluster->started;
    /* A founder's id is for one life only, and any peer may be the one who knows that this is a second. */
    bool may_found = !survey.silent && (peers_all_tried(cluster) || waited > FIRST_CONTACT_SECONDS) &&
                     !cluster->progress.has_applied && !state_has(cluster->config, STATE_DAMAGED);

    cluster->progress.is_busy = false;
    cluster->progress.retry_at = clock_steady() + ROUND_SECONDS;
    if (state_is_formed(cluster))
        return;
    if (survey.formed && survey.vacancies == survey.formed && !state_has(cluster->config, STATE_DAMAGED)) {
        if (may_found)
            found(cluster, survey.founders);
    } else if (survey.sponsor) {
        apply_to(cluster, survey.sponsor);
    } else if (!survey.formed && may_found && survey.agreeing + 1 > list->count / 2) {
        found(cluster, list);
    } else if (waited > QUIET_SECONDS) {
        log_limited(cluster,
                    "This master serves no minion yet: none of its cluster_peers is a ready member, and no "
                    "majority of them is waiting with the same list");
    }
}

void bootstrap_advance(struct cluster *cluster)
{
    struct gather *gather = gather_new(cluster, on_standings, cluster);
    const struct link *link;

    cluster->progress.is_busy = true;
    TAILQ_FOREACH(link, &cluster->links, link) {
        if (link->is_open && link == links_find(cluster, link->hello.name, LINK_KIND_RAFT))
            gather_call(gather, link->hello.name, link->ipc, "standing", NULL);
    }
    gather_wait(gather, ANSWER_SECONDS);
}
