/*
 * The minion's `scheduler` worker: the schedule and beacons. `jobs` runs what is due, and reports each new
 * pillar.
 */
#include <stdlib.h>

#include "common/base/log.h"
#include "common/config/drop_in.h"
#include "modules/common/schedule/job_spec.h"
#include "modules/minion_host.h"
#include "store/jid.h"
#include "store/running.h"
#include "transport/io/timer.h"
#include "transport/ipc/ipc.h"
#include "transport/rpc/jobs.h"
#include "transport/rpc/link.h"
#include "transport/rpc/scheduler.h"
#include "workers/scheduler/beacons.h"
#include "workers/scheduler/entries.h"
#include "workers/scheduler/schedule.h"
#include "workers/workers.h"

static const double JOBS_RETURN_SECONDS = 1;

enum topic {
    TOPIC_SCHEDULE,
    TOPIC_BEACONS,
    TOPIC_COUNT,
};

static const struct {
    const char *key;
    const char *file_name;
} topics[TOPIC_COUNT] = {
    {"schedule", SCHEDULE_DROP_IN},
    {"beacons", "beacons.conf"},
};

struct minion_scheduler {
    const struct config *config;
    struct ipc *jobs;
    struct ipc *link;
    struct entries *tables[TOPIC_COUNT];
    struct schedule *schedule;
    struct schedule *internal_jobs; /* Brine's own jobs, which schedule.disable does not stop */
    struct beacons *beacons;

    bool has_pillar; /* from a master, or without masters the local one */
    bool pillar_has_mine;
    char *master; /* that gave it, or NULL */
    struct timer jobs_return;
    struct timer ping;
};

static void on_job_ended(void *context, const struct value *result, const char *failure)
{
    struct schedule_run *run = context;

    if (!result)
        log_info("Lost sight of the scheduled job %s: %s", run->name, failure);
    schedule_run_ended(run);
}

static void launch_job(struct schedule_run *run)
{
    const struct minion_scheduler *scheduler = run->owner;
    struct jobs_published order = {.job = run->job,
                                   .keeps_result = !run->returns_job,
                                   .result_jid = run->skips_job_cache ? "nocache" : "req"};
    struct value *target = value_list(run->arena);

    list_append_text(target, scheduler->config->id);
    map_set(run->job, "tgt", target);
    map_set_text(run->job, "tgt_type", "list");
    map_set_text(run->job, "jid", jid_new(run->arena, JID_MAKERS - 1));
    jobs_published_send(scheduler->jobs, &order, on_job_ended, run);
}

static size_t count_running(void *owner, const char *name)
{
    const struct minion_scheduler *scheduler = owner;
    struct arena *arena = arena_new();
    struct error err;
    const struct value *running = running_list_with_queued(arena, scheduler->config, &err);
    size_t count = 0;

    if (!running)
        log_error("The scheduled job %s may exceed its maxrunning: %s", name, err.text);
    for (size_t i = 0; running && i < running->count; i++)
        count += value_is_text(map_get(running->items[i], "schedule"), name);
    arena_free(arena);
    return count;
}

static bool is_connected(const struct minion_scheduler *scheduler)
{
    return scheduler->has_pillar && !minion_is_masterless(scheduler->config);
}

static struct value *internal_jobs(const struct minion_scheduler *scheduler, struct arena *arena)
{
    const struct config *config = scheduler->config;
    bool has_mine = scheduler->pillar_has_mine || value_truthy(map_get(config->values, "mine_functions"));
    struct value *entries = value_map(arena);
    struct value *mine = value_map(arena);

    map_set_text(mine, "function", "mine.update");
    map_set(mine, "minutes", value_float(arena, config->mine_interval));
    map_set(mine, "return_job", value_bool(false));
    if (has_mine && config->mine_enabled && is_connected(scheduler))
        map_set(entries, "__mine_interval", mine);
    return entries;
}

static void apply(struct minion_scheduler *scheduler)
{
    const struct config *config = scheduler->config;
    struct arena *arena = arena_new();
    bool is_ready = scheduler->has_pillar;

    if (is_ready || config->scheduler_before_connect)
        schedule_set(scheduler->schedule, entries_all(scheduler->tables[TOPIC_SCHEDULE], arena));
    if (is_ready || config->beacons_before_connect)
        beacons_set(scheduler->beacons, entries_all(scheduler->tables[TOPIC_BEACONS], arena));
    schedule_set(scheduler->internal_jobs, internal_jobs(scheduler, arena));
    arena_free(arena);
}

static void on_ping_due(void *owner)
{
    const struct minion_scheduler *scheduler = owner;
    struct arena *arena = arena_new();
    struct value *load = value_map(arena);

    map_set_text(load, "cmd", "_minion_event");
    map_set(load, "pretag", value_null());
    map_set_text(load, "data", "ping");
    map_set_text(load, "tag", "minion_ping");
    if (is_connected(scheduler))
        link_request_tell(scheduler->link, &(struct link_request){.load = load, .no_wait = true});
    arena_free(arena);
}

/* A pillar that failed to compile must not empty the schedule. */
static void serve_pillar(void *owner, struct ipc_request *request)
{
    struct minion_scheduler *scheduler = owner;
    struct scheduler_pillar given;

    if (!scheduler_pillar_receive(request, &given))
        return;

    if (!scheduler->has_pillar || !value_truthy(map_get(given.pillar, "_errors"))) {
        for (size_t topic = 0; topic < TOPIC_COUNT; topic++)
            entries_set_pillar(scheduler->tables[topic], given.pillar);
        scheduler->pillar_has_mine = value_truthy(map_get(given.pillar, "mine_functions"));
    }
    free(scheduler->master);
    scheduler->master = given.master ? xstrdup(given.master) : NULL;
    scheduler->has_pillar = true;
    apply(scheduler);
    ipc_reply(request, NULL);
}

static enum topic topic_of(const struct scheduler_request *asked)
{
    return strcmp(asked->topic, topics[TOPIC_BEACONS].key) == 0 ? TOPIC_BEACONS : TOPIC_SCHEDULE;
}

static const char *name_in(const struct scheduler_request *asked)
{
    return asked->name ? asked->name : "";
}

static void serve_describe(void *owner, struct ipc_request *request)
{
    const struct minion_scheduler *scheduler = owner;
    struct scheduler_request asked;

    if (scheduler_request_receive(request, &asked))
        ipc_reply(request, entries_describe(scheduler->tables[topic_of(&asked)], request->arena));
}

static bool put(struct minion_scheduler *scheduler, struct arena *arena,
                const struct scheduler_request *asked, struct error *err)
{
    enum topic topic = topic_of(asked);
    const char *name = name_in(asked);
    const struct value *entry = asked->entry ? asked->entry : value_null();

    if (!job_spec_check_name(name, err))
        return false;
    if (!value_is_none(entry) &&
        !(topic == TOPIC_BEACONS ? beacons_check(arena, scheduler->config, name, entry, err)
                                 : schedule_check(arena, name, entry, err)))
        return false;
    return asked->test || entries_put(scheduler->tables[topic], name, entry, asked->persist, err);
}

static void serve_put(void *owner, struct ipc_request *request)
{
    struct scheduler_request asked;
    struct error err;

    if (!scheduler_request_receive(request, &asked))
        return;
    if (!put(owner, request->arena, &asked, &err)) {
        ipc_refuse(request, "%s", err.text);
        return;
    }
    apply(owner);
    ipc_reply(request, NULL);
}

static void serve_save(void *owner, struct ipc_request *request)
{
    struct minion_scheduler *scheduler = owner;
    struct scheduler_request asked;
    struct error err;

    if (!scheduler_request_receive(request, &asked))
        return;

    const char *path = entries_save(scheduler->tables[topic_of(&asked)], request->arena, &err);

    if (path)
        ipc_reply(request, value_text(request->arena, path));
    else
        ipc_refuse(request, "%s", err.text);
}

static void serve_run_job(void *owner, struct ipc_request *request)
{
    struct minion_scheduler *scheduler = owner;
    struct scheduler_request asked;
    struct error err;

    if (!scheduler_request_receive(request, &asked))
        return;
    if (schedule_run_now(scheduler->schedule, name_in(&asked), &err))
        ipc_reply(request, NULL);
    else
        ipc_refuse(request, "%s", err.text);
}

static void serve_next_time(void *owner, struct ipc_request *request)
{
    const struct minion_scheduler *scheduler = owner;
    struct scheduler_request asked;

    if (!scheduler_request_receive(request, &asked))
        return;

    time_t next = schedule_next_time(scheduler->schedule, name_in(&asked));
    struct tm parts;
    char text[64];
    bool known =
        next != CALENDAR_NEVER && localtime_r(&next, &parts) && strftime(text, sizeof text, "%FT%T", &parts);

    ipc_reply(request, known ? value_text(request->arena, text) : NULL);
}

static void on_reload(void *context)
{
    struct minion_scheduler *scheduler = context;

    for (size_t topic = 0; topic < TOPIC_COUNT; topic++)
        entries_reloaded(scheduler->tables[topic]);
    timer_every(&scheduler->ping, scheduler->config->ping_interval * 60);
    apply(scheduler);
}

/* A new jobs worker has no pillar until a master sends a job, and scheduled jobs need one before that. */
static void on_jobs_back(void *owner)
{
    const struct minion_scheduler *scheduler = owner;

    if (scheduler->master)
        ipc_tell(scheduler->jobs, "greet", &(struct value){VALUE_TEXT, .text = bytes_of(scheduler->master)});
    else
        ipc_tell(scheduler->jobs, "remind", NULL);
}

static void on_jobs_gone(void *owner, struct ipc *jobs UNUSED)
{
    struct minion_scheduler *scheduler = owner;

    timer_after(&scheduler->jobs_return, JOBS_RETURN_SECONDS);
}

static bool serve(struct worker *self, struct minion_scheduler *scheduler, struct error *err)
{
    static const struct ipc_op ops[] = {
        {"pillar", serve_pillar},
        {"describe", serve_describe},
        {"put", serve_put},
        {"save", serve_save},
        {"run_job", serve_run_job},
        {"next_time", serve_next_time},
        {0},
    };
    static const struct ipc_service service = {ops};
    static const struct ipc_service jobs_service = {NULL, on_jobs_gone};
    struct ipc_server *server =
        ipc_server_new(self->loop, worker_socket(self, ENDPOINT_SCHEDULER), &service, scheduler);

    scheduler->jobs = ipc_dial(self->loop, self->config, ENDPOINT_JOBS, &jobs_service, scheduler);
    scheduler->link = ipc_dial(self->loop, self->config, ENDPOINT_LINK, NULL, NULL);
    scheduler->beacons = beacons_new(self);
    timer_init(&scheduler->jobs_return, self->loop, on_jobs_back, scheduler);
    timer_init(&scheduler->ping, self->loop, on_ping_due, scheduler);
    timer_every(&scheduler->ping, self->config->ping_interval * 60);
    worker_on_reload(self, on_reload, scheduler);
    ipc_tell(scheduler->jobs, "remind", NULL);
    apply(scheduler);

    bool ok = worker_run(self, err);

    ipc_server_free(server);
    ipc_free(scheduler->jobs);
    ipc_free(scheduler->link);
    beacons_free(scheduler->beacons);
    timer_stop(&scheduler->jobs_return);
    timer_stop(&scheduler->ping);
    return ok;
}

bool minion_scheduler_main(struct worker *self, struct error *err)
{
    static const struct schedule_launcher launcher = {launch_job, count_running};
    struct minion_scheduler scheduler = {self->config};

    for (size_t topic = 0; topic < TOPIC_COUNT; topic++)
        scheduler.tables[topic] = entries_open(self->config, topics[topic].key, topics[topic].file_name);
    scheduler.schedule = schedule_new(self->loop, &launcher, &scheduler, err);
    scheduler.internal_jobs = schedule_new(self->loop, &launcher, &scheduler, err);

    bool ok = scheduler.schedule && scheduler.internal_jobs && serve(self, &scheduler, err);

    schedule_free(scheduler.schedule);
    schedule_free(scheduler.internal_jobs);
    for (size_t topic = 0; topic < TOPIC_COUNT; topic++)
        entries_close(scheduler.tables[topic]);
    free(scheduler.master);
    return ok;
}

bool minion_scheduler_prepare(const struct config *config, struct error *err)
{
    return entries_forget_changes(config, topics[TOPIC_SCHEDULE].key, err) &&
           entries_forget_changes(config, topics[TOPIC_BEACONS].key, err);
}
