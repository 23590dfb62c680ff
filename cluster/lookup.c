#include "cluster/lookup.h"

#include "cluster/ring.h"
#include "common/base/log.h"
#include "common/value/print.h"
#include "transport/rpc/cluster.h"

/* A command may be the one that waits, between two results. */
static const double RETURNS_SECONDS = 3;
static const double JOBS_SECONDS = 20;

/* In a set of the ids that the asker has, where no id can be. A member is free to pass over it. */
#define SEARCH_KEY "/search"

/* The answers that are maps. */
static struct value *ask_all(struct arena *arena, const struct config *config,
                             const struct peer_question *question)
{
    struct value *results = value_list(arena);
    struct error err;
    const struct value *answers = cluster_ask_peers(arena, config, question, &err);

    if (!answers)
        log_warning("Only this member's jobs are shown: %s", err.text);
    for (size_t i = 0; answers && i < answers->count; i++) {
        const struct value *answer = answers->entries[i].value;

        if (value_is(map_get(answer, "result"), VALUE_MAP))
            list_append(results, map_get(answer, "result"));
        else
            log_warning("What only %s holds of the job cache is missing: %s",
                        value_cstring(answers->entries[i].key), value_content(map_get(answer, "error")).data);
    }
    return results;
}

/* A damaged result is asked for again, since another member may have a good copy. */
static bool has_sound(const struct value *stored, const struct value *key)
{
    return map_find(stored, key) && !map_get(map_find(stored, key), JOBS_DAMAGED);
}

static struct value *set_of_sound_keys(struct arena *arena, const struct value *stored)
{
    struct value *set = value_map(arena);

    for (size_t i = 0; i < stored->count; i++) {
        if (has_sound(stored, stored->entries[i].key))
            map_put(set, stored->entries[i].key, value_null());
    }
    return set;
}

static void add_missing(struct value *stored, const struct value *more)
{
    for (size_t i = 0; value_is(more, VALUE_MAP) && i < more->count; i++) {
        if (value_cstring(more->entries[i].key) && !has_sound(stored, more->entries[i].key))
            map_put(stored, more->entries[i].key, more->entries[i].value);
    }
}

static struct value *outlined_ids(struct arena *arena, const struct value *returns)
{
    struct value *ids = value_list(arena);

    for (size_t i = 0; i < returns->count; i++) {
        if (map_get(returns->entries[i].value, JOBS_OUTLINE))
            list_append(ids, returns->entries[i].key);
    }
    return ids;
}

/* No message between members could hold all results of a large job. */
static bool fill_in_outlines(struct arena *arena, const struct config *config, const char *jid,
                             struct value *returns, struct error *err)
{
    for (const struct value *ids; (ids = outlined_ids(arena, returns))->count;) {
        const struct value *some = lookup_returns(arena, config, jid, ids, err);

        if (!some)
            return false;
        if (!some->count)
            return error_set(err, "no member gives the result of %s for the job %s any longer",
                             value_cstring(ids->items[0]), jid);
        map_update(returns, some);
    }
    return true;
}

struct value *lookup_job(struct arena *arena, const struct config *config, const char *jid,
                         enum job_detail detail, struct error *err)
{
    struct value *job = jobs_read(arena, config, jid, detail, NULL, err);
    if (!config->cluster_id || (!job && !database_met_damage(err)))
        return job;

    struct value *returns = job ? map_get(job, "returns") : value_map(arena);
    struct value *body = value_map(arena);

    map_set_text(body, "jid", jid);
    map_set_int(body, "detail", detail == JOB_WITH_RESULTS ? JOB_WITH_FIRST_RESULTS : detail);
    map_set(body, "known", set_of_sound_keys(arena, returns));

    const struct value *copies =
        ask_all(arena, config, &(struct peer_question){NULL, "lookup_job", body, JOBS_SECONDS});

    for (size_t i = 0; i < copies->count; i++) {
        struct value *copy = copies->items[i];

        add_missing(returns, map_get(copy, "returns"));
        /* A copy without `ret` was made up from a return. */
        if (map_get(copy, "minions") &&
            (!map_get(job, "minions") || (!map_get(job, "ret") && map_get(copy, "ret"))))
            job = copy;
    }
    if (!job || (detail == JOB_WITH_RESULTS && !fill_in_outlines(arena, config, jid, returns, err)))
        return NULL;
    map_set(job, "returns", returns);
    return job;
}

struct value *lookup_serve_job(struct arena *arena, const struct config *config, const struct value *body,
                               struct error *err)
{
    return jobs_read(arena, config, value_content(map_get(body, "jid")).data,
                     (enum job_detail)value_whole(map_get(body, "detail"), JOB_WITH_RESULTS),
                     map_get(body, "known"), err);
}

struct value *lookup_returns(struct arena *arena, const struct config *config, const char *jid,
                             const struct value *minions, struct error *err)
{
    size_t full_at = arena_size(arena) + JOBS_PAGE_BYTES;
    struct value *found = jobs_read_returns(arena, config, jid, minions, err);
    if (!found || !config->cluster_id)
        return found;

    bool is_full = arena_size(arena) >= full_at;
    struct value *lacking = value_list(arena);
    struct value *body = value_map(arena);

    for (size_t i = 0; i < minions->count; i++) {
        if (!has_sound(found, minions->items[i]) && (!is_full || map_find(found, minions->items[i])))
            list_append(lacking, minions->items[i]);
    }
    if (!lacking->count)
        return found;
    map_set_text(body, "jid", jid);
    map_set(body, "minions", lacking);

    const struct value *more =
        ask_all(arena, config, &(struct peer_question){NULL, "lookup_returns", body, RETURNS_SECONDS});

    for (size_t i = 0; i < more->count; i++)
        add_missing(found, more->items[i]);
    return found;
}

struct value *lookup_serve_returns(struct arena *arena, const struct config *config, const struct value *body,
                                   struct error *err)
{
    const struct value *minions = map_get(body, "minions");

    return jobs_read_returns(arena, config, value_content(map_get(body, "jid")).data,
                             value_is(minions, VALUE_LIST) ? minions : value_list(arena), err);
}

static struct value *describe_search(struct arena *arena, const struct job_search *search)
{
    struct value *body = value_map(arena);

    if (search->metadata)
        map_set(body, "metadata", search->metadata);
    if (search->function)
        map_set(body, "function", search->function);
    if (search->target)
        map_set(body, "target", search->target);
    if (search->earliest)
        map_set_text(body, "earliest", search->earliest);
    if (search->latest)
        map_set_text(body, "latest", search->latest);
    map_set(body, "skips_find_job", value_bool(search->skips_find_job));
    map_set_int(body, "count", search->count);
    return body;
}

struct value *lookup_jobs(struct arena *arena, const struct config *config, const struct job_search *search,
                          struct error *err)
{
    struct value *found = jobs_search(arena, config, search, NULL, err);
    if (!found || !config->cluster_id)
        return found;

    struct value *body = set_of_sound_keys(arena, found);

    map_set(body, SEARCH_KEY, describe_search(arena, search));

    const struct value *more =
        ask_all(arena, config, &(struct peer_question){NULL, "lookup_all_jobs", body, JOBS_SECONDS});

    for (size_t i = 0; i < more->count; i++)
        add_missing(found, jobs_matching(arena, search, more->items[i]));
    found = map_sorted(arena, found);

    struct value *latest = value_map(arena);

    for (size_t i = found->count > search->count ? found->count - (size_t)search->count : 0; i < found->count;
         i++)
        map_put(latest, found->entries[i].key, found->entries[i].value);
    return latest;
}

struct value *lookup_serve_jobs(struct arena *arena, const struct config *config, const struct value *known,
                                struct error *err)
{
    const struct value *body = map_get(known, SEARCH_KEY);
    const struct value *metadata = map_get(body, "metadata");
    struct job_search search = {value_is(metadata, VALUE_MAP) ? metadata : NULL,
                                map_get(body, "function"),
                                map_get(body, "target"),
                                map_cstring(body, "earliest"),
                                map_cstring(body, "latest"),
                                value_truthy(map_get(body, "skips_find_job")),
                                value_whole(map_get(body, "count"), INT64_MAX)};

    return jobs_search(arena, config, &search, known, err);
}

bool lookup_reaches_all(struct arena *arena, const struct config *config, struct error *err)
{
    if (!config->cluster_id)
        return true;

    const struct value *view = cluster_ask(arena, config, "view", NULL, err);
    const struct ring *ring = view ? ring_of_jobs(arena, view) : NULL;

    /* A member that is stopped is asked for what it has, as a lone master is. */
    if (!ring)
        return true;

    const struct value *answers =
        cluster_ask_peers(arena, config, &(struct peer_question){NULL, "ping", NULL, RETURNS_SECONDS}, err);
    struct value *silent = value_list(arena);

    for (size_t i = 0; answers && i < answers->count; i++) {
        if (map_get(answers->entries[i].value, "error"))
            list_append(silent, answers->entries[i].key);
    }
    return answers &&
           (!ring_may_lose(ring, silent->count) ||
            error_set(err, "the job cache is sharded, and %s cannot be asked", value_str(arena, silent)));
}
