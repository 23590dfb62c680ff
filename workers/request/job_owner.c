#include "workers/request/job_owner.h"

#include "cluster/lookup.h"
#include "store/jid.h"
#include "transport/client/job.h"
#include "workers/request/slow.h"

enum {
    GENERATION_BYTES = 16 << 20,
};

/* Without job_cache, the handler that publishes remembers users' latest jobs: {jid: job}, new and old. */
static struct value *generations[2];

struct owner_lookup {
    void (*serve)(struct request *request);
    struct value *jids;
    const struct value *jobs; /* by id, as the whole cluster knows them */
};

/* From each of these, NULL if that cannot be told, and a job without `fun` if there is no such job. */

static const struct value *own_copy(const struct request *request, const char *jid)
{
    struct error err;

    for (size_t i = 0; i < COUNT_OF(generations); i++) {
        if (map_get(generations[i], jid))
            return map_get(generations[i], jid);
    }
    return jobs_read(request->arena, request->handler->config, jid, JOB_ALONE, NULL, &err);
}

/* A copy without `ret` was made up from a return. */
static bool is_final(const struct request *request, const struct value *own)
{
    return !request->handler->config->cluster_id || map_get(own, "ret");
}

static const struct value *ask_for_job(const struct request *request, const char *jid)
{
    const struct value *own = own_copy(request, jid);
    struct error err;

    return is_final(request, own)
               ? own
               : lookup_job(request->arena, request->handler->config, jid, JOB_ALONE, &err);
}

/* This member is asked again, since another job may have taken the id during the look-up. */
static const struct value *find_job(const struct request *request, const char *jid)
{
    const struct value *own = own_copy(request, jid);
    const struct value *found = request->owner_lookup ? map_get(request->owner_lookup->jobs, jid) : NULL;

    return is_final(request, own) || (found && !map_get(found, "fun") && map_get(own, "fun")) ? own : found;
}

static bool owns(const struct caller *caller, const struct value *job)
{
    return value_is_text(map_get(job, "user"), caller->name) && caller->backend &&
           value_is_text(map_get(job, JOB_OWNER_BACKEND), caller->backend);
}

bool job_owner_is_caller(const struct request *request, const char *jid)
{
    return !request->caller.rules || owns(&request->caller, ask_for_job(request, jid));
}

bool job_owner_may_choose(const struct request *request, const char *jid)
{
    const struct caller *caller = &request->caller;
    const struct value *job = find_job(request, jid);
    /* Without job_cache an id may be in use unseen, but a syndic's comes from the master above. */
    bool knows_all = request->handler->config->job_cache || caller_is_syndic(caller);

    return owns(caller, job) || (job && !map_get(job, "fun") && knows_all);
}

static bool is_find_job(const struct value *job)
{
    return value_is_text(map_get(job, "fun"), JOB_FIND);
}

/* NULL unless it is such a question. */
static const char *find_job_argument(const struct value *job)
{
    const struct value *arguments = map_get(job, "arg");

    if (!is_find_job(job) || !value_is(arguments, VALUE_LIST) || arguments->count != 1 ||
        !jid_valid(value_content(arguments->items[0])))
        return NULL;
    return value_cstring(arguments->items[0]);
}

/* Runs in a child. */
static struct value *ask_for_jobs(const struct request *request, struct arena *arena,
                                  struct error *err UNUSED)
{
    const struct value *jids = request->owner_lookup->jids;
    struct value *jobs = value_map(arena);

    for (size_t i = 0; i < jids->count; i++) {
        const struct value *job = ask_for_job(request, value_cstring(jids->items[i]));

        if (job)
            map_put(jobs, jids->items[i], job);
    }
    return jobs;
}

static void on_looked_up(struct request *request, const struct value *jobs, const char *failure)
{
    if (!jobs) {
        request_fail(request, "cannot tell whose job it names: %s", failure);
        return;
    }
    request_report_stage(request, STAGE_LEFT_TASK_QUEUE);
    request->owner_lookup->jobs = value_copy(request->arena, jobs);
    request->owner_lookup->serve(request);
}

void job_owner_look_up(struct request *request, void (*serve)(struct request *request))
{
    const char *named[] = {map_cstring(request->load, "jid"), find_job_argument(request->load)};
    bool may_need = request->caller.rules && request->handler->config->cluster_id;
    struct value *jids = value_list(request->arena);

    for (size_t i = 0; may_need && i < COUNT_OF(named); i++) {
        if (named[i] && *named[i] && !is_final(request, own_copy(request, named[i])))
            list_append_text(jids, named[i]);
    }
    if (!jids->count) {
        serve(request);
        return;
    }
    request->owner_lookup = arena_alloc(request->arena, sizeof *request->owner_lookup);
    *request->owner_lookup = (struct owner_lookup){serve, jids};
    slow_run(request, SLOW_LOOKUP, SLOW_LOOKUP_SECONDS, ask_for_jobs, on_looked_up);
}

bool job_owner_is_own_find_job(const struct request *request, const struct value *job,
                               const struct value *minions)
{
    const char *jid = find_job_argument(job);
    if (!jid)
        return false;

    const struct value *sought = find_job(request, jid);
    const struct value *its_minions = map_get(sought, "minions");
    struct value *own = value_map(request->arena);
    bool are_its_own = owns(&request->caller, sought);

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
    if (request->handler->config->job_cache || is_find_job(job))
        return;
    if (!generations[0] || arena_size(generations[0]->arena) > GENERATION_BYTES) {
        if (generations[1])
            arena_free(generations[1]->arena);
        generations[1] = generations[0];
        generations[0] = value_map(arena_new());
    }

    struct value *kept = MAP_PICK(request->arena, job, "fun", "user", "ret", JOB_OWNER_BACKEND);

    map_set(kept, "minions", minions);
    map_set(generations[0], map_cstring(job, "jid"), value_copy(generations[0]->arena, kept));
}
