/* Commands' reads of the job cache. They go through the master so that the commands need not load SQLite. */
#include "cluster/lookup.h"
#include "transport/client/job.h"
#include "workers/request/job_owner.h"
#include "workers/request/slow.h"
#include "workers/request/table.h"

/* `found` is None if the job is not the caller's. */
static void on_read(struct request *request, const struct value *found, const char *failure)
{
    struct error err;

    if (!found) {
        request_fail(request, "%s", failure);
    } else if (value_is_none(found)) {
        refusal_format(&err, REFUSAL_NOT_AUTHORIZED, "that job is another user's, or is not stored");
        request_deny(request, err.code, err.text);
    } else {
        request_answer(request, found);
    }
}

static struct value *read_returns(const struct request *request, struct arena *arena, struct error *err)
{
    const char *jid = map_cstring(request->load, "jid");

    if (!job_owner_is_caller(request, jid))
        return value_null();
    return lookup_returns(arena, request->handler->config, jid, map_get(request->load, "minions"), err);
}

/* For a command that has missed events, or has been sent a trimmed one. It gets a page of them at a time. */
static void serve_stored_returns(struct request *request)
{
    struct error err;

    if (request->handler->config->cluster_id)
        slow_run(request, SLOW_LOOKUP, SLOW_LOOKUP_SECONDS, read_returns, on_read);
    else
        on_read(request, read_returns(request, request->arena, &err), err.text);
}

static struct value *unsuccessful_minions(struct arena *arena, const struct value *minions,
                                          const struct value *returns)
{
    struct value *left = value_list(arena);

    for (size_t i = 0; i < minions->count; i++) {
        const struct value *result = map_find(returns, minions->items[i]);

        if (!result || job_highest_retcode(map_get(result, "retcode")) != 0)
            list_append(left, minions->items[i]);
    }
    return left;
}

static struct value *read_unfinished_job(const struct request *request, struct arena *arena,
                                         struct error *err)
{
    const char *jid = map_cstring(request->load, "jid");

    if (!job_owner_is_caller(request, jid))
        return value_null();

    struct value *job = lookup_job(arena, request->handler->config, jid, JOB_WITH_OUTLINES, err);

    if (map_get(job, "fun"))
        map_set(job, "minions",
                unsuccessful_minions(arena, map_get(job, "minions"), map_remove(job, "returns")));
    return job;
}

static void on_job_read(struct request *request, const struct value *job, const char *failure)
{
    if (value_is(job, VALUE_MAP) && !map_get(job, "fun"))
        request_refuse(request, "the job cache has no job %s", map_cstring(request->load, "jid"));
    else
        on_read(request, job, failure);
}

/* The job, with only those minions that failed or have not returned. */
static void serve_unfinished_job(struct request *request)
{
    slow_run(request, SLOW_LOOKUP, SLOW_LOOKUP_SECONDS, read_unfinished_job, on_job_read);
}

const struct request_kind job_cache_requests[] = {
    {"stored_returns", SENDER_CALLER, serve_stored_returns,
     FIELDS(NEEDS("jid", FIELD_JID), NEEDS("minions", FIELD_LIST))},
    {"unfinished_job", SENDER_CALLER, serve_unfinished_job, FIELDS(NEEDS("jid", FIELD_JID))},
    {0},
};
