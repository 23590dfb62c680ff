#include "workers/request/job_owner.h"

#include "store/cluster/lookup.h"
#include "store/jid.h"
#include "transport/client/job.h"

enum {
    GENERATION_BYTES = 16 << 20,
};

/* Without job_cache, the handler that publishes remembers users' latest jobs: {jid: job}, new and old. */
static struct value *generations[2];

/* NULL if that cannot be told; without `fun` if there is no such job. */
static const struct value *find_job(const struct request *request, const char *jid)
{
    struct error err;

    for (size_t i = 0; i < COUNT_OF(generations); i++) {
        if (map_get(generations[i], jid))
            return map_get(generations[i], jid);
    }
    return lookup_job(request->arena, request->handler->config, jid, JOB_ALONE, &err);
}

static bool owns(const struct caller *caller, const struct value *job)
{
    return value_is_text(map_get(job, "user"), caller->name) && caller->backend &&
           value_is_text(map_get(job, JOB_OWNER_BACKEND), caller->backend);
}

bool job_owner_is_caller(const struct request *request, const char *jid)
{
    return !request->caller.rules || owns(&request->caller, find_job(request, jid));
}

bool job_owner_may_choose(const struct request *request, const char *jid)
{
    const struct caller *caller = &request->caller;
    const struct value *job = find_job(request, jid);
    /* Without job_cache an id may be in use unseen, but a syndic's comes from the master above. */
    bool knows_all = request->handler->config->job_cache || caller_is_syndic(caller);

    return owns(caller, job) || (job && !map_get(job, "fun") && knows_all);
}

static bool is_question(const struct value *job)
{
    return value_is_text(map_get(job, "fun"), "saltutil.find_job");
}

bool job_owner_asks_after_job(const struct request *request, const struct value *job,
                              const struct value *minions)
{
    const struct value *arguments = map_get(job, "arg");

    if (!is_question(job) || arguments->count != 1 || !jid_valid(value_content(arguments->items[0])))
        return false;

    const struct value *asked_after = find_job(request, value_cstring(arguments->items[0]));
    const struct value *its_minions = map_get(asked_after, "minions");
    struct value *own = value_map(request->arena);
    bool are_its_own = owns(&request->caller, asked_after);

    for (size_t i = 0; value_is(its_minions, VALUE_LIST) && i < its_minions->count; i++)
        map_put(own, its_minions->items[i], value_null());
    for (size_t i = 0; are_its_own && i < minions->count; i++)
        are_its_own = map_find(own, minions->items[i]) != NULL;
    return are_its_own;
}

void job_owner_mark(const struct request *request, struct value *job, const struct value *minions)
{
    if (!request->caller.backend)
        return;
    map_set_text(job, JOB_OWNER_BACKEND, request->caller.backend);
    if (request->handler->config->job_cache || is_question(job))
        return;
    if (!generations[0] || arena_size(generations[0]->arena) > GENERATION_BYTES) {
        if (generations[1])
            arena_free(generations[1]->arena);
        generations[1] = generations[0];
        generations[0] = value_map(arena_new());
    }

    struct value *kept = MAP_PICK(request->arena, job, "fun", "user", JOB_OWNER_BACKEND);

    map_set(kept, "minions", minions);
    map_set(generations[0], map_cstring(job, "jid"), value_copy(generations[0]->arena, kept));
}
