#include "workers/jobs/minion_job.h"

struct minion_job *minion_job_new(struct arena *arena, const struct config *config, const struct value *order,
                                  struct ipc_request *request)
{
    struct minion_job *job = arena_alloc(arena, sizeof *job);
    const struct value *load = map_get(order, "job");

    *job = (struct minion_job){.arena = arena,
                               .request = request,
                               .order = order,
                               .jid = map_cstring(load, "jid"),
                               .start = {config, map_cstring(order, "master"), load}};
    job->start.keeps_result = value_truthy(map_get(order, "keeps_result"));
    job->start.result_jid = map_cstring(order, "result_jid");
    return job;
}

void minion_job_free(struct minion_job *job)
{
    if (job->request)
        ipc_reply(job->request, NULL);
    else
        arena_free(job->arena);
}
