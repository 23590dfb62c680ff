#include "store/cluster/lookup.h"

#include "common/base/log.h"
#include "common/value/print.h"
#include "store/cluster/ask.h"
#include "store/cluster/ring.h"
#include "store/jobs.h"

/* A handler may be the one that waits. */
static const double RETURNS_SECONDS = 3;
static const double JOBS_SECONDS = 20;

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

static struct value *set_of_keys(struct arena *arena, const struct value *map)
{
    struct value *set = value_map(arena);

    for (size_t i = 0; i < map->count; i++)
        map_put(set, map->entries[i].key, value_null());
    return set;
}

static struct value *without(struct arena *arena, const struct value *map, const struct value *known)
{
    struct value *rest = value_map(arena);

    for (size_t i = 0; value_is(map, VALUE_MAP) && i < map->count; i++) {
        if (!map_find(known, map->entries[i].key))
            map_put(rest, map->entries[i].key, map->entries[i].value);
    }
    return rest;
}

struct value *lookup_job(struct arena *arena, const struct config *config, const char *jid, struct error *err)
{
    struct value *job = jobs_read_whole(arena, config, jid, err);
    if (!job || !config->cluster_id)
        return job;

    struct value *returns = map_get(job, "returns");
    struct value *body = value_map(arena);

    map_set_text(body, "jid", jid);
    map_set(body, "known", set_of_keys(arena, returns));

    const struct value *copies =
        ask_all(arena, config, &(struct peer_question){NULL, "lookup_job", body, JOBS_SECONDS});

    for (size_t i = 0; i < copies->count; i++) {
        map_update(returns, without(arena, map_get(copies->items[i], "returns"), returns));
        /* A copy without `ret` was made up from a return. */
        if (!map_get(job, "minions") || (!map_get(job, "ret") && map_get(copies->items[i], "ret")))
            job = copies->items[i];
    }
    map_set(job, "returns", returns);
    return job;
}

struct value *lookup_serve_job(struct arena *arena, const struct config *config, const struct value *body,
                               struct error *err)
{
    struct value *job = jobs_read_whole(arena, config, value_content(map_get(body, "jid")).data, err);

    if (job)
        map_set(job, "returns", without(arena, map_get(job, "returns"), map_get(body, "known")));
    return job;
}

struct value *lookup_returns(struct arena *arena, const struct config *config, const char *jid,
                             const struct value *minions, struct error *err)
{
    struct value *found = jobs_read_returns(arena, config, jid, minions, err);
    if (!found || !config->cluster_id || found->count == minions->count)
        return found;

    struct value *lacking = value_list(arena);
    struct value *body = value_map(arena);

    for (size_t i = 0; i < minions->count; i++) {
        if (!map_find(found, minions->items[i]))
            list_append(lacking, minions->items[i]);
    }
    map_set_text(body, "jid", jid);
    map_set(body, "minions", lacking);

    const struct value *more =
        ask_all(arena, config, &(struct peer_question){NULL, "lookup_returns", body, RETURNS_SECONDS});

    for (size_t i = 0; i < more->count; i++)
        map_update(found, more->items[i]);
    return found;
}

struct value *lookup_serve_returns(struct arena *arena, const struct config *config, const struct value *body,
                                   struct error *err)
{
    const struct value *minions = map_get(body, "minions");

    return jobs_read_returns(arena, config, value_content(map_get(body, "jid")).data,
                             value_is(minions, VALUE_LIST) ? minions : value_list(arena), err);
}

struct value *lookup_all_jobs(struct arena *arena, const struct config *config, struct error *err)
{
    struct value *all = jobs_read_all(arena, config, err);
    if (!all || !config->cluster_id)
        return all;

    const struct value *more =
        ask_all(arena, config,
                &(struct peer_question){NULL, "lookup_all_jobs", set_of_keys(arena, all), JOBS_SECONDS});

    for (size_t i = 0; i < more->count; i++)
        map_update(all, more->items[i]);
    return map_sorted(arena, all);
}

struct value *lookup_serve_all_jobs(struct arena *arena, const struct config *config,
                                    const struct value *body, struct error *err)
{
    const struct value *all = jobs_read_all(arena, config, err);

    return all ? without(arena, all, body) : NULL;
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
