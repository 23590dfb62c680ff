#include "workers/jobs/minion_job.h"

struct minion_job *minion_job_new(struct arena *arena, const struct config *config,
                                  const struct jobs_published *order, struct ipc_request *request)
{
    struct minion_job *job = arena_alloc(arena, sizeof *job);

    *job =
        (struct minion_job){.arena = arena,
                            .request = request,
                            .order = *order,
                            .jid = map_cstring(order->job, "jid"),
                            .start = {config, order->master, order->job, .keeps_result = order->keeps_result,
                                      .result_jid = order->result_jid}};
    return job;
}

void minion_job_free(struct minion_job *job)
{
    if (job->request)
        ipc_reply(job->request, NULL);
    else
        arena_free(job->arena);
}
