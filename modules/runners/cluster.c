/*
 * The runner module cluster. A cluster of masters: its members, rings and routes, and moving roots and jobs
 * between members.
 */
#include "transport/rpc/cluster.h"
#include "cluster/collect.h"
#include "cluster/migrate.h"
#include "cluster/roots_send.h"
#include "cluster/shed.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/registry/module.h"
#include "common/value/print.h"

static bool is_member(const struct call *call)
{
    return call->host->config->cluster_id != NULL;
}

static struct value *with_status(struct arena *arena, const char *status)
{
    struct value *result = value_map(arena);

    map_set_text(result, "status", status);
    return result;
}

static struct value *skipped(const struct call *call)
{
    struct value *result = with_status(call->arena, "skipped");

    map_set_text(result, "reason", "this master has no cluster_id, so it is in no cluster");
    return result;
}

static struct value *empty_view(const struct call *call)
{
    static const char *const lists[] = {"members", "voters", "learners", "unhealthy_voters",
                                        "recently_demoted"};
    static const char *const versions[] = {"membership_version", "registry_version", "routing_version"};
    struct value *view = value_map(call->arena);

    for (size_t i = 0; i < COUNT_OF(lists); i++)
        map_set(view, lists[i], value_list(call->arena));
    for (size_t i = 0; i < COUNT_OF(versions); i++)
        map_set_int(view, versions[i], -1);
    map_set(view, "node_id", value_null());
    map_set(view, "leader_id", value_null());
    map_set_int(view, "term", 0);
    map_set(view, "rings", value_map(call->arena));
    map_set(view, "routes", value_map(call->arena));
    return view;
}

static struct value *view_of(struct call *call)
{
    return is_member(call) ? cluster_ask(call->arena, call->host->config, "view", NULL, call->err)
                           : empty_view(call);
}

static struct value *cluster_members(struct call *call)
{
    const struct value *view = view_of(call);
    if (!view)
        return NULL;

    struct value *result = MAP_PICK(call->arena, view, "node_id", "voters", "learners", "membership_version",
                                    "leader_id", "term", "unhealthy_voters", "recently_demoted");

    map_set_int(result, "voter_count", map_get(view, "voters")->count);
    map_set_int(result, "learner_count", map_get(view, "learners")->count);
    return result;
}

static struct value *cluster_rings(struct call *call)
{
    const struct value *view = view_of(call);
    if (!view)
        return NULL;

    const struct value *rings = map_get(view, "rings");
    struct value *result = MAP_PICK(call->arena, view, "node_id", "registry_version");
    struct value *shown = value_map(call->arena);
    struct value *active = value_list(call->arena);

    for (size_t i = 0; i < rings->count; i++) {
        struct entry ring = rings->entries[i];

        map_put(shown, ring.key, MAP_PICK(call->arena, ring.value, "founding_voters", "status"));
        if (value_is_text(map_get(ring.value, "status"), "active"))
            list_append(active, ring.key);
    }
    map_set(result, "rings", shown);
    map_set(result, "active_rings", active);
    return result;
}

/* How many writes this member has left to a job's owners, by whether it is in their ring. */
static struct value *drop_stats(struct arena *arena, const struct value *view)
{
    const struct value *name = map_get(map_get(view, "routes"), "jobs");
    const struct value *count = map_get(view, "jobs_left_to_owners");
    struct value *stats = value_map(arena);
    struct value *jobs = value_map(arena);

    if (value_is_none(name) || !value_truthy(count))
        return stats;

    bool is_in_ring =
        list_contains(map_get(map_find(map_get(view, "rings"), name), "nodes"), map_get(view, "node_id"));

    map_set(jobs, "ring_id", name);
    map_set_int(jobs, "not_a_member", is_in_ring ? 0 : count->integer);
    map_set_int(jobs, "other_ring_member", is_in_ring ? count->integer : 0);
    map_set(stats, "jobs", jobs);
    return stats;
}

static struct value *cluster_routes(struct call *call)
{
    const struct value *view = view_of(call);
    struct value *result = view ? MAP_PICK(call->arena, view, "node_id", "routes", "routing_version") : NULL;

    if (result)
        map_set(result, "drop_stats", drop_stats(call->arena, view));
    return result;
}

static struct value *cluster_ring_info(struct call *call)
{
    const char *name = is_member(call) ? call_cstring(call, "name") : NULL;
    const struct value *view = view_of(call);
    const struct value *ring = name ? map_get(map_get(view, "rings"), name) : NULL;

    if (!view)
        return NULL;
    if (name && !value_is_text(map_get(ring, "status"), "active"))
        return call_fail(call, "there is no active ring %s", name);

    const struct value *nodes = ring ? map_get(ring, "nodes") : map_get(view, "voters");
    struct value *result = MAP_PICK(call->arena, ring, "members", "replicas");

    map_set(result, "is_clustered", value_bool(nodes->count != 0));
    map_set_int(result, "node_count", nodes->count);
    map_set(result, "nodes", nodes);
    map_set_int(result, "vnodes", nodes->count ? RING_VNODES : 0);
    return result;
}

/* The result that Salt's runners give, which only fire an event. */
static struct value *accepted_result(const struct call *call, const struct value *data)
{
    struct value *result = with_status(call->arena, "ok");

    map_set(result, "tag", value_printf(call->arena, "cluster/runner/%s", call->function->name));
    map_set(result, "data", data);
    return result;
}

/* Sends the arguments that were given; `data` has them under Salt's names. */
static struct value *commit(struct call *call, const char *op, struct value *arguments)
{
    static const char *const renamed[][2] = {
        {"name", "ring_id"}, {"ring", "ring_id"}, {"voters", "founding_voters"}};
    struct value *given = value_map(call->arena);
    struct value *data = value_map(call->arena);

    for (size_t i = 0; i < arguments->count; i++) {
        struct entry argument = arguments->entries[i];
        const char *name = value_cstring(argument.key);

        if (value_is_none(argument.value))
            continue;
        if (!value_truthy(argument.value) && argument.value->type != VALUE_INT)
            return call_refuse(call, "%s cannot be empty", name);
        map_put(given, argument.key, argument.value);
        for (size_t each = 0; each < COUNT_OF(renamed); each++)
            name = strcmp(name, renamed[each][0]) == 0 ? renamed[each][1] : name;
        map_set(data, name, argument.value);
    }
    if (!is_member(call))
        return skipped(call);
    return cluster_ask(call->arena, call->host->config, op, given, call->err) ? accepted_result(call, data)
                                                                              : NULL;
}

static struct value *cluster_ring_create(struct call *call)
{
    const struct value *named = call_names(call, "voters");
    struct value *voters = value_map(call->arena);

    for (size_t i = 0; i < named->count; i++)
        map_set(voters, value_str(call->arena, named->items[i]), value_null());

    struct cluster_ring_create ring = {call_cstring(call, "name"),
                                       map_keys(call->arena, map_sorted(call->arena, voters))};

    return commit(call, "ring_create", cluster_ring_create_pack(call->arena, &ring));
}

static struct value *cluster_ring_destroy(struct call *call)
{
    struct cluster_ring_destroy ring = {call_cstring(call, "name")};

    return commit(call, "ring_destroy", cluster_ring_destroy_pack(call->arena, &ring));
}

static struct value *cluster_ring_set(struct call *call)
{
    const char *members = call_cstring(call, "members");
    struct cluster_ring_set ring = {call_cstring(call, "name"), members, call_value(call, "replicas")};

    if (members && strcmp(members, "self") != 0 && strcmp(members, "voters") != 0)
        return call_refuse(call, "members must be self or voters, not %s", members);
    return commit(call, "ring_set", cluster_ring_set_pack(call->arena, &ring));
}

static struct value *cluster_route_set(struct call *call)
{
    struct cluster_route route = {call_cstring(call, "data_type"), call_cstring(call, "ring")};
    struct value *result = commit(call, "route", cluster_route_pack(call->arena, &route));

    if (result && is_member(call) && strcmp(call_cstring(call, "data_type"), "jobs") != 0)
        log_warning("The route is kept, but only one for jobs has an effect, not for %s",
                    call_cstring(call, "data_type"));
    return result;
}

static struct value *cluster_route_clear(struct call *call)
{
    struct cluster_route route = {call_cstring(call, "data_type")};

    return commit(call, "route", cluster_route_pack(call->arena, &route));
}

static struct value *cluster_remove_peer(struct call *call)
{
    struct cluster_remove_peer order = {call_cstring(call, "id")};

    if (!is_member(call))
        return skipped(call);
    return cluster_remove_peer_sync(call->arena, call->host->config, &order, call->err)
               ? with_status(call->arena, "ok")
               : NULL;
}

/* The whole result is shown even if some peer failed. */
static struct value *with_peers(struct call *call, struct value *result, const struct value *peers)
{
    for (size_t i = 0; i < peers->count; i++)
        call->retcode |= map_get(peers->entries[i].value, "error") != NULL;
    if (call->retcode && map_get(result, "status"))
        map_set_text(result, "status", "failed");
    map_set(result, "peers", peers);
    return result;
}

static struct value *cluster_sync_roots(struct call *call)
{
    static const char *const choices[][2] = {{"file", "file_roots"}, {"pillar", "pillar_roots"}};
    const char *roots = call_cstring(call, "roots");
    struct value *channels = value_list(call->arena);

    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        if (strcmp(roots, choices[i][0]) == 0 || strcmp(roots, "both") == 0)
            list_append_text(channels, choices[i][1]);
    }
    if (!channels->count)
        return call_refuse(call, "roots must be both, file or pillar, not %s", roots);
    if (!is_member(call))
        return skipped(call);

    const struct value *view = view_of(call);

    if (view && !value_truthy(map_get(view, "is_ready")))
        return call_fail(call, "this master is not a ready member, so its roots may not be the cluster's");

    struct roots_order order = {channels, view ? cluster_peers_in(call->arena, view) : NULL,
                                call_bool(call, "prune")};
    const struct value *peers = view ? roots_send(call->arena, call->host->config, &order, call->err) : NULL;
    struct value *result = with_status(call->arena, "ok");

    map_set_text(result, "cluster_id", call->host->config->cluster_id);
    map_set(result, "channels", channels);
    return peers ? with_peers(call, result, peers) : NULL;
}

/* A job moves whole, so any of Salt's banks for jobs means all of it. */
static bool check_banks(struct call *call)
{
    const struct value *banks = call_names(call, "banks");

    for (size_t i = 0; i < banks->count; i++) {
        const char *bank = value_str(call->arena, banks->items[i]);

        if (!bytes_starts_with(bytes_of(bank), BYTES("jobs/")))
            return call_refuse(call, "banks may hold only those of jobs, such as jobs/loads, not %s", bank) !=
                   NULL;
    }
    return true;
}

static struct cluster_shed shed_order(struct call *call)
{
    return (struct cluster_shed){call_cstring(call, "ring"), call_bool(call, "dry_run")};
}

static struct value *cluster_shed_unowned(struct call *call)
{
    if (!check_banks(call))
        return NULL;
    if (!is_member(call))
        return skipped(call);
    return shed_run(call->arena, call->host->config, shed_order(call), "runner", call->err);
}

static struct value *cluster_shed_unowned_all(struct call *call)
{
    struct value *local = cluster_shed_unowned(call);
    if (!local || !is_member(call))
        return local;

    struct cluster_shed order = shed_order(call);
    struct peer_question question = {NULL, "shed", cluster_shed_pack(call->arena, &order),
                                     CLUSTER_BULK_SECONDS};
    struct value *peers = cluster_ask_peers(call->arena, call->host->config, &question, call->err);
    struct value *data = CALL_PICK(call, "dry_run");
    struct value *result = value_map(call->arena);

    for (size_t i = 0; peers && i < peers->count; i++) {
        struct value *answer = peers->entries[i].value;

        map_set_text(answer, "status", "failed");
        peers->entries[i].value = map_get(answer, "result") ? map_get(answer, "result") : answer;
    }
    map_set(data, "ring_id", call_value(call, "ring"));
    map_set(result, "fan_out", accepted_result(call, data));
    map_set(result, "local", local);
    return peers ? with_peers(call, result, peers) : NULL;
}

static struct value *cluster_shed_status(struct call *call)
{
    struct value *last =
        is_member(call) ? shed_last(call->arena, call->host->config, call->err) : value_null();

    return value_is(last, VALUE_NULL) ? with_status(call->arena, "missing") : last;
}

static struct value *collect_from(struct call *call, const char *name)
{
    struct collection collection = {name};
    struct value *peer = value_map(call->arena);
    struct error err;
    bool ok = !call_names(call, "banks")->count || collect_jobs(call->host->config, &collection, &err);

    map_set(peer, "ok", value_bool(ok));
    map_set_int(peer, "jobs", (int64_t)collection.jobs);
    if (!ok)
        map_set_text(peer, "error", err.text);
    return peer;
}

static struct value *cluster_collect_from_peers(struct call *call)
{
    struct value *channels = value_copy(call->arena, call_names(call, "channels"));
    const struct value *banks = call_names(call, "banks");

    for (size_t i = 0; i < channels->count; i++) {
        if (!value_is_text(channels->items[i], "keys") && !value_is_text(channels->items[i], "denied_keys"))
            return call_refuse(call, "channels may hold keys and denied_keys, not %s",
                               value_str(call->arena, channels->items[i]));
    }
    if (!check_banks(call))
        return NULL;
    if (!is_member(call))
        return skipped(call);

    const struct value *view = view_of(call);
    if (!view)
        return NULL;

    const struct value *names = cluster_peers_in(call->arena, view);
    struct value *peers = value_map(call->arena);
    struct value *data = value_map(call->arena);

    for (size_t i = 0; i < names->count; i++)
        map_put(peers, names->items[i], collect_from(call, value_cstring(names->items[i])));
    for (size_t i = 0; i < banks->count; i++)
        list_append(channels, value_printf(call->arena, "bank:%s", value_str(call->arena, banks->items[i])));
    map_set(data, "channels", channels);
    return with_peers(call, accepted_result(call, data), peers);
}

static struct value *cluster_migrate_jobs_to_cache(struct call *call)
{
    const struct config *config = call->host->config;
    const char *root = path_join(call->arena, config->cachedir, "jobs");
    struct value *result = with_status(call->arena, dir_exists(root) ? "ok" : "skipped");
    struct migration migration = {call_bool(call, "dry_run")};

    if (!migrate_salt_jobs(config, &migration, call->err))
        return NULL;
    if (!dir_exists(root))
        map_set(result, "reason", value_printf(call->arena, "there is no %s", root));
    map_set_int(result, "scanned", migration.migrated + migration.skipped);
    map_set_int(result, "migrated", migration.migrated);
    map_set_int(result, "skipped", migration.skipped);
    map_set_int(result, "returns_migrated", migration.returns);
    map_set(result, "dry_run", value_bool(migration.dry_run));
    map_set_text(result, "jobs_root", root);
    return result;
}

#define RING_NAME REQUIRED("name", PARAM_CSTRING)
#define DATA_TYPE REQUIRED("data_type", PARAM_CSTRING)
#define BANKS OPTIONAL("banks", PARAM_ANY, "jobs/loads,jobs/minions,jobs/endtimes,jobs/nocache")
#define DRY_RUN OPTIONAL("dry_run", PARAM_BOOL, "False")
#define SHED_PARAMS                                                                                          \
    PARAMS(REQUIRED("ring", PARAM_CSTRING), BANKS, LACKING("subbank_template", "'jobs/returns/{key}'"),      \
           LACKING("driver", "None"), DRY_RUN)

static const struct function functions[] = {
    {"collect_from_peers", cluster_collect_from_peers, PARAMS(OPTIONAL("channels", PARAM_ANY, "[]"), BANKS),
     "Copy every other member's jobs, with their returns, to this one."},
    {"members", cluster_members, NO_PARAMS,
     "Show the voters, the learners and the leader, as this member knows them."},
    {"migrate_jobs_to_cache", cluster_migrate_jobs_to_cache, PARAMS(DRY_RUN),
     "Import the jobs that a Salt master left in cachedir/jobs. It needs no cluster."},
    {"remove_peer", cluster_remove_peer, PARAMS(REQUIRED("id", PARAM_CSTRING)),
     "Remove a member, delete its key, and change the AES and session keys."},
    {"ring_create", cluster_ring_create, PARAMS(RING_NAME, REQUIRED("voters", PARAM_ANY)),
     "Make a ring of those members."},
    {"ring_destroy", cluster_ring_destroy, PARAMS(RING_NAME), "End a ring to which nothing is routed."},
    {"ring_info", cluster_ring_info, PARAMS(OPTIONAL("name", PARAM_CSTRING, "None")),
     "Show a ring's members and settings, or without a name the cluster's voters."},
    {"ring_set", cluster_ring_set,
     PARAMS(RING_NAME, OPTIONAL("members", PARAM_CSTRING, "None"), OPTIONAL("replicas", PARAM_INT, "None")),
     "Say whether a ring shards (members=voters) or not (self), and how many copies it keeps."},
    {"rings", cluster_rings, NO_PARAMS, "List the rings."},
    {"route_clear", cluster_route_clear, PARAMS(DATA_TYPE),
     "Have every member store that kind of data again."},
    {"route_set", cluster_route_set, PARAMS(DATA_TYPE, REQUIRED("ring", PARAM_CSTRING)),
     "Shard a kind of data over a ring. Only jobs has an effect."},
    {"routes", cluster_routes, NO_PARAMS, "List the routes."},
    {"shed_status", cluster_shed_status, NO_PARAMS, "Show what this member's last shed did."},
    {"shed_unowned", cluster_shed_unowned, SHED_PARAMS,
     "Drop the jobs that this member does not own in a ring, once their owners hold them."},
    {"shed_unowned_all", cluster_shed_unowned_all, SHED_PARAMS, "The same, on every member."},
    {"sync_roots", cluster_sync_roots,
     PARAMS(OPTIONAL("roots", PARAM_CSTRING, "both"), OPTIONAL("prune", PARAM_BOOL, "False")),
     "Send this member's file_roots, pillar_roots or both to the others, and wait for them."},
    {0},
};

const struct module runner_cluster = {"cluster", functions};
