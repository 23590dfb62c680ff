#include "workers/jobs/waiting_jobs.h"

#include <math.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/format/msgpack.h"
#include "store/queue_dir.h"

enum {
    SMALLEST_FILE = 4096,
    /* After a long stop, no one expects a job to run any more. */
    OLDEST_RESTORED_SECONDS = 3600,
};

static size_t size_of(const struct minion_job *job)
{
    size_t size = msgpack_size(jobs_published_pack(job->arena, &job->order));

    return size > SMALLEST_FILE ? size : SMALLEST_FILE;
}

static void append(struct waiting_jobs *queue, struct minion_job *job)
{
    TAILQ_INSERT_TAIL(&queue->jobs, job, link);
    queue->count++;
    queue->bytes += job->bytes;
    queue->last_arrival = job->arrived;
}

void waiting_jobs_take(struct waiting_jobs *queue, struct minion_job *job)
{
    TAILQ_REMOVE(&queue->jobs, job, link);
    queue->count--;
    queue->bytes -= job->bytes;
}

void waiting_jobs_save(struct waiting_jobs *queue, struct minion_job *job)
{
    struct value *match = job->is_matched ? value_map(job->arena) : NULL;
    struct error err;

    if (match)
        map_set(match, "skips_minion", value_bool(job->start.skips_minion));
    if (match && job->start.resources)
        map_set(match, "resources", job->start.resources);

    struct queued_job queued = {job->jid, job->arrived, jobs_published_pack(job->arena, &job->order), match};

    if (queue_dir_put(queue->config, &queued, &err))
        job->start.is_queued = true;
    else if (log_limit_allows(&queue->last_unwritten))
        log_error("Jobs wait only in memory, where saltutil.find_job does not find them: %s", err.text);
}

bool waiting_jobs_add(struct waiting_jobs *queue, struct minion_job *job)
{
    job->bytes = size_of(job);
    if (queue->count && queue->bytes + job->bytes > queue->config->job_queue_bytes)
        return false;
    job->arrived = fmax(clock_steady(), nextafter(queue->last_arrival, INFINITY));
    append(queue, job);
    waiting_jobs_save(queue, job);
    return true;
}

/* Of a damaged file only the name is known, which is enough to report the job. */
static struct minion_job *restore(const struct config *config, struct queued_job *queued)
{
    struct arena *arena = arena_new();
    const struct value *resources = map_get(queued->match, "resources");
    struct jobs_published order;
    struct error damage;

    if (!queued->order || !jobs_published_unpack(value_copy(arena, queued->order), &order, &damage)) {
        struct value *load = value_map(arena);

        map_set_text(load, "jid", queued->jid);
        map_set_text(load, "fun", "unknown");
        order = (struct jobs_published){.job = load};
        queued->order = NULL;
    }

    struct minion_job *job = minion_job_new(arena, config, &order, NULL);

    job->is_matched = queued->match || !queued->order;
    job->start.skips_minion = value_truthy(map_get(queued->match, "skips_minion"));
    job->start.resources = value_is(resources, VALUE_MAP) ? value_copy(arena, resources) : NULL;
    job->start.is_queued = true;
    job->arrived = queued->arrived;
    job->bytes = size_of(job);
    return job;
}

static const char *reason_not_to_run(const struct queued_job *queued)
{
    if (!queued->order)
        return "never began, since its file in the queue is damaged, or from a later Brine";
    if (queued->is_from_another_boot)
        return "was not known to have begun when the machine went down";
    if (clock_steady() - queued->arrived > OLDEST_RESTORED_SECONDS)
        return "never began, since it had waited for over an hour when the minion started again";
    return NULL;
}

void waiting_jobs_open(struct waiting_jobs *queue, const struct config *config, waiting_job_refusal *refuse,
                       void *owner)
{
    struct arena *scratch = arena_new();
    struct queued_jobs left = {0};
    struct error err;

    *queue = (struct waiting_jobs){config, queue_dir_lock(config, &err)};
    TAILQ_INIT(&queue->jobs);
    if (queue->lock == -1 || !queue_dir_list(scratch, config, &left, &err))
        log_error("Cannot take up the jobs that were waiting: %s", err.text);
    for (size_t i = 0; i < left.count; i++) {
        struct minion_job *job = restore(config, &left.items[i]);
        const char *why = reason_not_to_run(&left.items[i]);

        if (why)
            refuse(owner, job, why);
        else
            append(queue, job);
    }
    arena_free(scratch);
}

void waiting_jobs_close(struct waiting_jobs *queue)
{
    if (queue->lock != -1)
        close(queue->lock);
}
