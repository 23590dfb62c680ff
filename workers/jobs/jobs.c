/* Decides which publications are for this minion, and forks a process for each. */
#include <stdlib.h>
#include <sys/wait.h>

#include "common/base/log.h"
#include "common/process/environment.h"
#include "common/target/target.h"
#include "common/value/print.h"
#include "modules/minion_host.h"
#include "store/jid.h"
#include "transport/io/child.h"
#include "transport/io/timer.h"
#include "transport/ipc/event.h"
#include "workers/jobs/estate.h"
#include "workers/jobs/followers.h"
#include "workers/jobs/outlook.h"
#include "workers/jobs/run.h"
#include "workers/workers.h"

/* A job from its arrival to the end of its process. It lives in its request's arena. */
enum {
    SECONDS_PER_MINUTE = 60,
};

struct job {
    TAILQ_ENTRY(job) link;
    struct jobs *jobs;
    struct ipc_request *request;
    struct job_start start;
    pid_t pid;
};

struct seen_jid {
    TAILQ_ENTRY(seen_jid) link;
    char jid[];
};

struct jobs {
    const struct config *config;
    struct ipc *link;
    struct ipc *scheduler;
    struct event_sender *events;
    struct outlook *outlook;
    struct followers *followers;
    struct estate *estate;
    struct timer grains_timer; /* for grains_refresh_every */
    bool greeted;              /* by some master */
    bool stopping;

    TAILQ_HEAD(, job) running;
    TAILQ_HEAD(, job) queued; /* by process_count_max */
    TAILQ_HEAD(, seen_jid) seen;
    size_t seen_count;

    size_t started;
    size_t running_count;
    size_t queued_count;
};

static void forget_oldest_jid(struct jobs *jobs)
{
    struct seen_jid *oldest = TAILQ_FIRST(&jobs->seen);

    TAILQ_REMOVE(&jobs->seen, oldest, link);
    free(oldest);
    jobs->seen_count--;
}

static bool is_first_sight(struct jobs *jobs, const char *jid)
{
    struct seen_jid *seen;

    TAILQ_FOREACH(seen, &jobs->seen, link) {
        if (strcmp(seen->jid, jid) == 0)
            return false;
    }
    if (jobs->seen_count >= jobs->config->minion_jid_queue_hwm)
        forget_oldest_jid(jobs);
    seen = xmalloc(sizeof *seen + strlen(jid) + 1);
    memcpy(seen->jid, jid, strlen(jid) + 1);
    TAILQ_INSERT_TAIL(&jobs->seen, seen, link);
    jobs->seen_count++;
    return true;
}

/* Notes whether it is for the minion itself, and for which of its resources. */
static bool is_for_us(struct job *job, const struct value *pillar)
{
    const struct jobs *jobs = job->jobs;
    const struct value *load = job->start.job;
    const char *type = map_cstring(load, "tgt_type");
    struct target_source source = {type ? type : "glob", map_get(load, "tgt"),
                                   map_cstring(load, "delimiter")};
    struct error err;
    const struct target *target = target_parse(job->request->arena, &source, &err);

    if (!target) {
        log_warning("Ignored the job %s, for its target: %s", map_cstring(load, "jid"), err.text);
        return false;
    }
    job->start.skips_minion = !target_matches(
        target, &(struct target_subject){jobs->config->id, outlook_grains(jobs->outlook), pillar,
                                         .pillar_is_unknown = map_get(pillar, "_errors")});
    job->start.resources =
        job->start.result_jid ? NULL : estate_matching(jobs->estate, job->request->arena, target);
    return !job->start.skips_minion || value_truthy(job->start.resources);
}

static void end_unheard(struct job *job, const char *how)
{
    job_report_death(&job->start, how);
    ipc_tell(job->jobs->link, "spooled", NULL);
}

static void fork_job(void *context, const struct value *pillar)
{
    struct job *job = context;
    struct jobs *jobs = job->jobs;
    struct error err;

    job->pid = child_fork(CHILD_OUTLIVES_PARENT, NULL, 0, &err);
    if (job->pid == 0) {
        job->start.grains = outlook_grains(jobs->outlook);
        job->start.pillar = pillar;
        job_run(&job->start);
    }
    if (job->pid == -1) {
        error_prefix(&err, "never began");
        end_unheard(job, err.text);
        ipc_reply(job->request, NULL);
        return;
    }
    TAILQ_INSERT_TAIL(&jobs->running, job, link);
    jobs->running_count++;
    jobs->started++;
}

static bool has_room(const struct jobs *jobs)
{
    return jobs->config->process_count_max <= 0 ||
           jobs->running_count < (size_t)jobs->config->process_count_max;
}

/* saltutil's functions find and end jobs, which is most needed when there is no room for more. */
static bool may_jump_the_queue(const struct job *job)
{
    return bytes_starts_with(value_content(map_get(job->start.job, "fun")), BYTES("saltutil."));
}

/* Scheduled jobs come once, and would only crowd the masters' out of the memory of ids. */
static bool is_repeat(const struct job *job)
{
    return !job->start.result_jid && !is_first_sight(job->jobs, map_cstring(job->start.job, "jid"));
}

static void consider(void *context, const struct value *pillar)
{
    struct job *job = context;
    struct jobs *jobs = job->jobs;

    if (jobs->stopping || !is_for_us(job, pillar) || is_repeat(job)) {
        ipc_reply(job->request, NULL);
    } else if (has_room(jobs) || may_jump_the_queue(job)) {
        fork_job(job, pillar);
    } else {
        TAILQ_INSERT_TAIL(&jobs->queued, job, link);
        jobs->queued_count++;
    }
}

/* Takes {job, master?, keeps_result?, result_jid?}. The reply comes when the job has ended. */
static void serve_published(void *owner, struct ipc_request *request)
{
    struct jobs *jobs = owner;
    struct job *job = arena_alloc(request->arena, sizeof *job);
    const struct value *load = map_get(request->body, "job");

    *job = (struct job){.jobs = jobs,
                        .request = request,
                        .start = {jobs->config, map_cstring(request->body, "master"), load}};
    job->start.keeps_result = value_truthy(map_get(request->body, "keeps_result"));
    job->start.result_jid = map_cstring(request->body, "result_jid");
    if (jid_valid(value_content(map_get(load, "jid"))) && map_get(load, "fun") && map_get(load, "tgt")) {
        outlook_with_pillar(jobs->outlook, job->start.master, consider, job);
        return;
    }
    log_warning("Ignored a job that lacks a function, a target or a proper id");
    ipc_refuse(request, "a job needs a function, a target and a proper id");
}

static struct job *take_queued(struct jobs *jobs)
{
    struct job *job = TAILQ_FIRST(&jobs->queued);

    TAILQ_REMOVE(&jobs->queued, job, link);
    jobs->queued_count--;
    return job;
}

static void drop_running(struct job *job)
{
    TAILQ_REMOVE(&job->jobs->running, job, link);
    job->jobs->running_count--;
    ipc_reply(job->request, NULL);
}

static void on_child_ended(void *context)
{
    struct jobs *jobs = context;
    struct job *job;
    struct job *next;
    int status;

    TAILQ_FOREACH_SAFE(job, &jobs->running, link, next) {
        if (waitpid(job->pid, &status, WNOHANG) != job->pid)
            continue;
        if (status != 0)
            end_unheard(job, child_describe_end(status));
        drop_running(job);
    }
    while (has_room(jobs) && !TAILQ_EMPTY(&jobs->queued)) {
        job = take_queued(jobs);
        outlook_with_pillar(jobs->outlook, job->start.master, fork_job, job);
    }
}

/* The first of these also tells the scheduler that a master has been reached. */
static void tell_scheduler(void *context, const struct value *pillar)
{
    struct jobs *jobs = context;
    const char *master = outlook_latest_master(jobs->outlook);

    if (jobs->stopping)
        return;

    struct arena *arena = arena_new();
    struct value *body = value_map(arena);

    map_set(body, "pillar", MAP_PICK(arena, pillar, "schedule", "beacons", "mine_functions", "_errors"));
    if (master)
        map_set_text(body, "master", master);
    ipc_tell(jobs->scheduler, "pillar", body);
    arena_free(arena);
}

/* The scheduler has just started. */
static void serve_remind(void *owner, struct ipc_request *request)
{
    struct jobs *jobs = owner;

    if (jobs->greeted || outlook_latest_master(jobs->outlook) || minion_is_masterless(jobs->config))
        outlook_with_pillar(jobs->outlook, NULL, tell_scheduler, jobs);
    ipc_reply(request, NULL);
}

static void reply_with_start_grains(void *context, const struct value *pillar)
{
    struct job *greeting = context;
    struct jobs *jobs = greeting->jobs;

    jobs->greeted = true;
    tell_scheduler(jobs, pillar);
    ipc_reply(greeting->request, map_subset(greeting->request->arena, outlook_grains(jobs->outlook),
                                            jobs->config->start_event_grains));
}

/* The link is about to send this master the start event. */
static void serve_greet(void *owner, struct ipc_request *request)
{
    struct job *greeting = arena_alloc(request->arena, sizeof *greeting);

    *greeting = (struct job){.jobs = owner, .request = request};
    outlook_refresh_pillar(greeting->jobs->outlook, value_cstring(request->body), reply_with_start_grains,
                           greeting);
}

static void reply_when_refreshed(void *context, const struct value *pillar)
{
    struct ipc_request *request = context;
    const struct value *errors = map_get(pillar, "_errors");

    if (value_truthy(errors))
        ipc_refuse(request, "%s", value_str(request->arena, errors));
    else
        ipc_reply(request, NULL);
}

static bool reload_grains(struct jobs *jobs, struct error *err)
{
    if (!outlook_reload_grains(jobs->outlook, err))
        return false;
    followers_tell(jobs->followers);
    return true;
}

static void serve_follow(void *owner, struct ipc_request *request)
{
    struct jobs *jobs = owner;

    followers_serve(jobs->followers, request);
}

static void serve_refresh(void *owner, struct ipc_request *request)
{
    struct jobs *jobs = owner;
    bool pillar = value_truthy(map_get(request->body, "pillar"));
    bool waits = pillar && value_truthy(map_get(request->body, "wait"));
    struct error err;

    if (value_truthy(map_get(request->body, "grains")) && !reload_grains(jobs, &err)) {
        ipc_refuse(request, "%s", err.text);
        return;
    }
    if (pillar)
        outlook_refresh_pillar(jobs->outlook, NULL, waits ? reply_when_refreshed : NULL, request);
    if (!waits)
        ipc_reply(request, NULL);
}

/* Later jobs inherit this worker's environment. */
static void serve_setenv(UNUSED void *owner, struct ipc_request *request)
{
    struct error err;

    if (environment_change(request->body, &err))
        ipc_reply(request, NULL);
    else
        ipc_refuse(request, "%s", err.text);
}

static void on_pillar_changed(void *owner, const struct value *pillar)
{
    struct jobs *jobs = owner;
    struct arena *arena = arena_new();
    struct value *data = value_map(arena);

    followers_tell(jobs->followers);
    tell_scheduler(jobs, pillar);
    estate_survey(jobs->estate, outlook_grains(jobs->outlook), pillar);
    map_set(data, "complete", value_bool(true));
    event_send(jobs->events, "/salt/minion/minion_pillar_refresh_complete", data);
    arena_free(arena);
}

static void on_grains_due(void *owner)
{
    struct jobs *jobs = owner;
    struct arena *arena = arena_new();
    const struct value *former = value_copy(arena, outlook_grains(jobs->outlook));
    struct error err;

    if (!reload_grains(jobs, &err))
        log_error("Keeping the old grains: %s", err.text);
    else if (!value_equal(former, outlook_grains(jobs->outlook)))
        outlook_refresh_pillar(jobs->outlook, NULL, NULL, NULL);
    arena_free(arena);
}

static void set_grains_timer(struct jobs *jobs)
{
    timer_every(&jobs->grains_timer, jobs->config->grains_refresh_every * SECONDS_PER_MINUTE);
}

static void on_reload(void *context)
{
    struct jobs *jobs = context;
    struct error err;

    if (!reload_grains(jobs, &err))
        log_error("Keeping the old grains: %s", err.text);
    outlook_refresh_pillar(jobs->outlook, NULL, NULL, NULL);
    set_grains_timer(jobs);
    on_child_ended(jobs); /* process_count_max may have risen */
}

/* Running jobs go on by themselves. Those that never began are reported, not dropped. */
static void wind_up(struct jobs *jobs)
{
    jobs->stopping = true;
    timer_stop(&jobs->grains_timer);
    while (!TAILQ_EMPTY(&jobs->queued)) {
        struct job *job = take_queued(jobs);

        end_unheard(job, "never began, since the minion stopped");
        ipc_reply(job->request, NULL);
    }
    while (!TAILQ_EMPTY(&jobs->running))
        drop_running(TAILQ_FIRST(&jobs->running));
    while (jobs->seen_count)
        forget_oldest_jid(jobs);
    ipc_flush(jobs->link);
    ipc_free(jobs->link);
    outlook_free(jobs->outlook);
    estate_free(jobs->estate);
    followers_free(jobs->followers);
    ipc_free(jobs->scheduler);
    event_sender_free(jobs->events);
}

bool jobs_main(struct worker *self, struct error *err)
{
    static const struct ipc_op ops[] = {
        {"published", serve_published},
        {"greet", serve_greet},
        {"refresh", serve_refresh},
        {"setenv", serve_setenv},
        {"remind", serve_remind},
        {"follow", serve_follow},
        {0},
    };
    static const struct ipc_service service = {ops};
    struct jobs jobs = {self->config, ipc_dial(self->loop, self->config, ENDPOINT_LINK, NULL, NULL)};
    struct ipc_server *server =
        ipc_server_new(self->loop, worker_socket(self, ENDPOINT_JOBS), &service, &jobs);

    TAILQ_INIT(&jobs.running);
    TAILQ_INIT(&jobs.queued);
    TAILQ_INIT(&jobs.seen);
    jobs.scheduler = ipc_dial(self->loop, self->config, ENDPOINT_SCHEDULER, NULL, NULL);
    jobs.events = event_sender_new(self->loop, self->config);
    jobs.estate = estate_new(self, jobs.link);
    jobs.outlook = outlook_new(self->loop, self->config, jobs.link, on_pillar_changed, &jobs, err);
    jobs.followers = followers_new(jobs.outlook);
    timer_init(&jobs.grains_timer, self->loop, on_grains_due, &jobs);
    set_grains_timer(&jobs);
    worker_report_total(self, "started", &jobs.started);
    worker_report(self, "running", &jobs.running_count);
    worker_report(self, "queued", &jobs.queued_count);
    worker_on_reload(self, on_reload, &jobs);
    worker_on_child_end(self, on_child_ended, &jobs);

    bool ok = jobs.outlook && worker_run(self, err);

    wind_up(&jobs);
    ipc_server_free(server);
    return ok;
}
