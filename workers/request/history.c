/* What commands read in the job cache. They come through the master so that they need not load SQLite. */
#include "store/cluster/lookup.h"
#include "transport/client/gate.h"
#include "transport/client/job.h"
#include "workers/request/job_owner.h"
#include "workers/request/table.h"

static bool is_callers_own(struct request *request)
{
    if (job_owner_is_caller(request, map_cstring(request->load, "jid")))
        return true;
    request_deny(request, NOT_AUTHORIZED ": that job is another user's, or is not stored");
    return false;
}

/* For a command that has missed events, or has been sent a trimmed one. It gets as many as fit in a reply. */
static void serve_stored_returns(struct request *request)
{
    if (!is_callers_own(request))
        return;

    struct error err;
    const struct value *found =
        lookup_returns(request->arena, request->handler->config, map_cstring(request->load, "jid"),
                       map_get(request->load, "minions"), &err);

    if (found)
        request_answer(request, found);
    else
        request_fail(request, "%s", err.text);
}

static struct value *those_not_succeeded(struct arena *arena, const struct value *minions,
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

/* The job, with only those minions that failed or have not returned. */
static void serve_unfinished_job(struct request *request)
{
    if (!is_callers_own(request))
        return;

    const char *jid = map_cstring(request->load, "jid");
    struct error err;
    struct value *job = lookup_job(request->arena, request->handler->config, jid, JOB_WITH_OUTLINES, &err);

    if (!job) {
        request_fail(request, "%s", err.text);
    } else if (!map_get(job, "fun")) {
        request_refuse(request, "the job cache has no job %s", jid);
    } else {
        map_set(job, "minions",
                those_not_succeeded(request->arena, map_get(job, "minions"), map_remove(job, "returns")));
        request_answer(request, job);
    }
}

const struct request_kind history_requests[] = {
    {"stored_returns", SENDER_CALLER, serve_stored_returns,
     FIELDS(NEEDS("jid", FIELD_JID), NEEDS("minions", FIELD_LIST))},
    {"unfinished_job", SENDER_CALLER, serve_unfinished_job, FIELDS(NEEDS("jid", FIELD_JID))},
    {0},
};
