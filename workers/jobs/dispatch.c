#include "workers/jobs/dispatch.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "common/base/log.h"
#include "modules/minion_host.h"
#include "store/jid.h"
#include "store/queue_dir.h"
#include "store/running.h"
#include "transport/client/job.h"
#include "transport/io/child.h"
#include "transport/io/timer.h"
#include "workers/jobs/jid_queue.h"
#include "workers/jobs/waiting_jobs.h"

static const double ORPHANS_POLL_SECONDS = 0.25;

struct dispatch {
    const struct config *config;
    struct ipc *link;
    struct dispatch_sources sources;
    struct jid_queue jid_queue;
    struct waiting_jobs queue;

    struct job_list running;
    size_t running_count;
    size_t orphans; /* a former worker's jobs that still run. No signal tells of their end */
    struct timer orphans_poll;

    size_t started;
    size_t waits;
    size_t dropped;
    double last_wait; /* these two are for log_limit_allows */
    double last_overflow;
};

static const struct target *target_of(const struct minion_job *job, struct arena *arena)
{
    const struct value *load = job->start.job;
    const char *type = map_cstring(load, "tgt_type");
    struct target_source source = {type ? type : "glob", map_get(load, "tgt"),
                                   map_cstring(load, "delimiter")};
    struct error err;
    const struct target *target = target_parse(arena, &source, &err);

    if (!target)
        log_warning("Ignored the job %s, for its target: %s", job->jid, err.text);
    return target;
}

/* Notes whether the job is for the minion itself, and for which of its resources. */
static bool is_for_us(const struct dispatch *dispatch, struct minion_job *job, const struct target *target)
{
    struct arena *scratch = arena_new();
    const struct value *pillar = grains_pillar_pillar(dispatch->sources.data, scratch, job->start.master);
    struct target_subject minion = {dispatch->config->id, grains_loader_grains(dispatch->sources.loader),
                                    pillar, .pillar_is_unknown = map_get(pillar, "_errors")};

    job->start.skips_minion = !target_matches(target, &minion);
    job->start.resources = job->start.result_jid
                               ? NULL
                               : managed_resources_matching(dispatch->sources.managed, job->arena, target);
    arena_free(scratch);
    return !job->start.skips_minion || value_truthy(job->start.resources);
}

/* Scheduled jobs come once, and would only crowd the masters' out of the jid queue. */
static bool is_new_jid(struct dispatch *dispatch, const struct value *load)
{
    const char *jid = map_cstring(load, "jid");

    return !jid || map_get(load, "schedule") ||
           jid_queue_add(&dispatch->jid_queue, jid, dispatch->config->minion_jid_queue_hwm);
}

/* Whether the job is to run here. `target` is NULL if it has not been parsed yet. */
static bool match(struct dispatch *dispatch, struct minion_job *job, const struct target *target)
{
    if (job->is_matched)
        return true;
    if (!target)
        target = target_of(job, job->arena);
    job->is_matched = target && is_for_us(dispatch, job, target) && is_new_jid(dispatch, job->start.job);
    return job->is_matched;
}

static void discard(const struct dispatch *dispatch, struct minion_job *job)
{
    struct error err;

    if (job->start.is_queued && !queue_dir_remove(dispatch->config, job->jid, &err))
        log_error("The job %s may come back: %s", job->jid, err.text);
    minion_job_free(job);
}

static void report(const struct dispatch *dispatch, struct minion_job *job, const char *how)
{
    job_report_death(&job->start, how);
    ipc_tell(dispatch->link, "spooled", NULL);
    discard(dispatch, job);
}

static void log_and_report(const struct dispatch *dispatch, struct minion_job *job, const char *how)
{
    log_warning("The process of the job %s %s", job->jid, how);
    report(dispatch, job, how);
}

/* For a job that will never begin. An undecided target is matched against the data so far. */
static void drop(void *owner, struct minion_job *job, const char *why)
{
    struct dispatch *dispatch = owner;

    dispatch->dropped++;
    if (match(dispatch, job, NULL)) {
        log_and_report(dispatch, job, why);
        return;
    }
    log_warning("The job %s, which may have been for this minion, %s", job->jid, why);
    discard(dispatch, job);
}

static void fork_job(struct dispatch *dispatch, struct minion_job *job)
{
    struct error err;

    job->start.queue_lock = dispatch->queue.lock;
    job->pid = child_fork(CHILD_OUTLIVES_PARENT, &job->start.queue_lock, 1, &err);
    if (job->pid == 0) {
        job->start.grains = grains_loader_grains(dispatch->sources.loader);
        job->start.pillar = grains_pillar_pillar(dispatch->sources.data, job->arena, job->start.master);
        job_run(&job->start);
    }
    if (job->pid == -1) {
        error_prefix(&err, "never began");
        drop(dispatch, job, err.text);
        return;
    }
    TAILQ_INSERT_TAIL(&dispatch->running, job, link);
    dispatch->running_count++;
    dispatch->started++;
}

static bool has_room(const struct dispatch *dispatch)
{
    int64_t most = dispatch->config->process_count_max;

    return most <= 0 || dispatch->running_count + dispatch->orphans < (size_t)most;
}

static void start_queued(struct dispatch *dispatch)
{
    struct minion_job *job;
    struct minion_job *next;

    TAILQ_FOREACH_SAFE(job, &dispatch->queue.jobs, link, next) {
        if (!has_room(dispatch))
            return;
        if (!job->is_ready)
            continue;
        waiting_jobs_take(&dispatch->queue, job);
        fork_job(dispatch, job);
    }
}

/* saltutil's functions find and end jobs, which is most needed when there is no room for more. */
static bool needs_no_room(const struct minion_job *job)
{
    return bytes_starts_with(value_content(map_get(job->start.job, "fun")), BYTES("saltutil."));
}

/* A master that gets no answer to this takes every job that waits for dead. */
static bool needs_no_data(const struct minion_job *job)
{
    return job->is_matched && value_is_text(map_get(job->start.job, "fun"), JOB_FIND);
}

/* A newly scheduled job is the scheduler's to hold back, if it is to wait for a master. */
static bool has_its_data(const struct dispatch *dispatch, const struct minion_job *job)
{
    bool needs_pillar = job->start.master || !job->request || minion_is_masterless(dispatch->config);

    return grains_loader_is_ready(dispatch->sources.loader) &&
           (!needs_pillar || grains_pillar_has_pillar(dispatch->sources.data, job->start.master));
}

static void enqueue(struct dispatch *dispatch, struct minion_job *job)
{
    if (waiting_jobs_add(&dispatch->queue, job)) {
        dispatch->waits++;
        if (job->is_ready && log_limit_allows(&dispatch->last_wait))
            log_warning("Jobs wait, from %s on, since process_count_max are running", job->jid);
        if (!job->is_ready)
            grains_pillar_want_pillar(dispatch->sources.data, job->start.master);
        return;
    }
    dispatch->dropped++;
    if (log_limit_allows(&dispatch->last_overflow))
        log_error("Jobs fail, from %s on, since those that wait have reached job_queue_bytes", job->jid);
    if (match(dispatch, job, NULL))
        report(dispatch, job, "never began, since the jobs that wait have reached job_queue_bytes");
    else
        minion_job_free(job);
}

static bool is_in_queue(const struct dispatch *dispatch, const struct minion_job *job)
{
    struct queued_job queued;

    return dispatch->queue.count && queue_dir_read(job->arena, dispatch->config, job->jid, &queued);
}

static void accept_job(struct dispatch *dispatch, struct minion_job *job)
{
    const struct target *target = target_of(job, job->arena);

    job->is_ready = has_its_data(dispatch, job);
    if (!target || is_in_queue(dispatch, job) ||
        ((job->is_ready || !target_needs_data(target)) && !match(dispatch, job, target)))
        minion_job_free(job);
    else if (needs_no_data(job) || (job->is_ready && (has_room(dispatch) || needs_no_room(job))))
        fork_job(dispatch, job);
    else
        enqueue(dispatch, job);
}

void dispatch_serve_job(struct dispatch *dispatch, struct ipc_request *request)
{
    struct jobs_published order;

    if (!jobs_published_receive(request, &order))
        return;
    if (jid_valid(value_content(map_get(order.job, "jid"))) && map_get(order.job, "fun") &&
        map_get(order.job, "tgt")) {
        accept_job(dispatch, minion_job_new(request->arena, dispatch->config, &order, request));
        return;
    }
    log_warning("Ignored a job that lacks a function, a target or a proper id");
    ipc_refuse(request, "a job needs a function, a target and a proper id");
}

static void make_ready(struct dispatch *dispatch, struct minion_job *job)
{
    bool was_matched = job->is_matched;

    job->is_ready = true;
    if (!match(dispatch, job, NULL)) {
        waiting_jobs_take(&dispatch->queue, job);
        discard(dispatch, job);
    } else if (needs_no_room(job)) {
        waiting_jobs_take(&dispatch->queue, job);
        fork_job(dispatch, job);
    } else if (!was_matched) {
        waiting_jobs_save(&dispatch->queue, job);
    }
}

void dispatch_grains_ready(struct dispatch *dispatch)
{
    struct minion_job *job;
    struct minion_job *next;

    TAILQ_FOREACH_SAFE(job, &dispatch->queue.jobs, link, next) {
        if (!job->is_ready && has_its_data(dispatch, job))
            make_ready(dispatch, job);
    }
    start_queued(dispatch);
}

void dispatch_pillar_fetched(struct dispatch *dispatch, const char *master)
{
    struct minion_job *job;
    struct minion_job *next;

    TAILQ_FOREACH_SAFE(job, &dispatch->queue.jobs, link, next) {
        if (!job->is_ready && (!job->start.master || (master && strcmp(job->start.master, master) == 0)))
            make_ready(dispatch, job);
    }
    start_queued(dispatch);
}

void dispatch_reloaded(struct dispatch *dispatch)
{
    start_queued(dispatch);
}

static struct minion_job *find(const struct job_list *jobs, const char *jid)
{
    struct minion_job *job;

    TAILQ_FOREACH(job, jobs, link) {
        if (jid && strcmp(jid, job->jid) == 0)
            break;
    }
    return job;
}

void dispatch_serve_cancel(struct dispatch *dispatch, struct ipc_request *request)
{
    struct jobs_cancel cancel;

    if (!jobs_cancel_receive(request, &cancel))
        return;

    int number = (int)(cancel.signal % NSIG);
    struct minion_job *waiting = find(&dispatch->queue.jobs, cancel.jid);
    const struct minion_job *begun = find(&dispatch->running, cancel.jid);

    if (waiting) {
        waiting_jobs_take(&dispatch->queue, waiting);
        drop(dispatch, waiting,
             arena_printf(request->arena, "%s before it began", child_describe_end(W_EXITCODE(0, number))));
    }
    ipc_reply(request, waiting || begun ? value_int(request->arena, begun ? begun->pid : 0) : NULL);
}

static void on_child_ended(void *context)
{
    struct dispatch *dispatch = context;
    struct minion_job *job;
    struct minion_job *next;
    int status;

    TAILQ_FOREACH_SAFE(job, &dispatch->running, link, next) {
        if (waitpid(job->pid, &status, WNOHANG) != job->pid)
            continue;
        TAILQ_REMOVE(&dispatch->running, job, link);
        dispatch->running_count--;
        if (status != 0)
            log_and_report(dispatch, job, child_describe_end(status));
        else
            minion_job_free(job);
    }
    start_queued(dispatch);
}

static void count_orphans(void *owner)
{
    struct dispatch *dispatch = owner;
    struct arena *arena = arena_new();
    struct error err;
    const struct value *jobs = running_list_by_daemon(arena, dispatch->config, &err);

    if (!jobs)
        log_error("Jobs that are running do not count for process_count_max: %s", err.text);
    dispatch->orphans = 0;
    for (size_t i = 0; jobs && i < jobs->count; i++) {
        if (!find(&dispatch->running, map_cstring(jobs->items[i], "jid"))) {
            dispatch->orphans++;
            is_new_jid(dispatch, jobs->items[i]);
        }
    }
    arena_free(arena);
    if (dispatch->orphans)
        timer_after(&dispatch->orphans_poll, ORPHANS_POLL_SECONDS);
    start_queued(dispatch);
}

struct dispatch *dispatch_new(struct worker *worker, struct ipc *link, struct dispatch_sources sources)
{
    struct dispatch *dispatch = xmalloc(sizeof *dispatch);
    const struct minion_job *job;

    *dispatch = (struct dispatch){worker->config, link, sources};
    jid_queue_init(&dispatch->jid_queue);
    TAILQ_INIT(&dispatch->running);
    timer_init(&dispatch->orphans_poll, worker->loop, count_orphans, dispatch);
    waiting_jobs_open(&dispatch->queue, worker->config, drop, dispatch);
    TAILQ_FOREACH(job, &dispatch->queue.jobs, link) {
        if (job->is_matched)
            is_new_jid(dispatch, job->start.job);
        grains_pillar_want_pillar(sources.data, job->start.master);
    }
    count_orphans(dispatch);
    worker_report_total(worker, "started", &dispatch->started);
    worker_report(worker, "running", &dispatch->running_count);
    worker_report(worker, "queued", &dispatch->queue.count);
    worker_report_total(worker, "waits", &dispatch->waits);
    worker_report_total(worker, "dropped", &dispatch->dropped);
    worker_on_child_end(worker, on_child_ended, dispatch);
    return dispatch;
}

void dispatch_free(struct dispatch *dispatch)
{
    struct minion_job *job;
    struct minion_job *next;

    TAILQ_FOREACH_SAFE(job, &dispatch->queue.jobs, link, next) {
        waiting_jobs_take(&dispatch->queue, job);
        if (job->start.is_queued)
            minion_job_free(job);
        else
            drop(dispatch, job, "never began, since the minion stopped");
    }
    TAILQ_FOREACH_SAFE(job, &dispatch->running, link, next)
        minion_job_free(job);
    timer_stop(&dispatch->orphans_poll);
    waiting_jobs_close(&dispatch->queue);
    jid_queue_release(&dispatch->jid_queue);
    free(dispatch);
}
