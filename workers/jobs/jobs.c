/* Keeps the minion's grains and pillar up to date, tells the other workers of them, and takes the jobs. */
#include <stdlib.h>

#include "common/base/log.h"
#include "common/process/environment.h"
#include "common/value/print.h"
#include "modules/minion_host.h"
#include "transport/io/timer.h"
#include "transport/ipc/event.h"
#include "workers/jobs/dispatch.h"
#include "workers/jobs/followers.h"
#include "workers/workers.h"

enum {
    SECONDS_PER_MINUTE = 60,
};

struct jobs {
    const struct config *config;
    struct ipc *link;
    struct ipc *scheduler;
    struct event_sender *events;
    struct gatherer *gatherer;
    struct outlook *outlook;
    struct followers *followers;
    struct estate *estate;
    struct dispatch *dispatch;
    struct timer grains_timer; /* for grains_refresh_every */
    char *greeter;             /* the last master to greet it, or NULL */
    bool stopping;
};

/* A request that waits for the grains or the pillar. It lives in that request's arena. */
struct pending {
    struct jobs *jobs;
    struct ipc_request *request;
};

static struct pending *pending_new(struct jobs *jobs, struct ipc_request *request)
{
    struct pending *pending = arena_alloc(request->arena, sizeof *pending);

    *pending = (struct pending){jobs, request};
    return pending;
}

static void serve_published(void *owner, struct ipc_request *request)
{
    struct jobs *jobs = owner;

    /* First, so that the link never gives it again once it may run. */
    ipc_progress(request, value_bool(true));
    dispatch_serve_job(jobs->dispatch, request);
}

static void serve_cancel(void *owner, struct ipc_request *request)
{
    struct jobs *jobs = owner;

    dispatch_serve_cancel(jobs->dispatch, request);
}

/* The first of these also tells the scheduler that a master has been reached. */
static void tell_scheduler(const struct jobs *jobs)
{
    struct arena *arena = arena_new();
    const struct value *pillar = outlook_pillar(jobs->outlook, arena, NULL);
    const char *master = outlook_latest_master(jobs->outlook);
    struct value *body = value_map(arena);

    map_set(body, "pillar", MAP_PICK(arena, pillar, "schedule", "beacons", "mine_functions", "_errors"));
    if (master || jobs->greeter)
        map_set_text(body, "master", master ? master : jobs->greeter);
    ipc_tell(jobs->scheduler, "pillar", body);
    arena_free(arena);
}

/* Without a pillar, it then goes by what was kept of the last good one. */
static bool scheduler_may_begin(const struct jobs *jobs)
{
    return outlook_has_pillar(jobs->outlook, NULL) ||
           (outlook_has_failed(jobs->outlook) && (jobs->greeter || minion_is_masterless(jobs->config)));
}

/* The scheduler has just started. */
static void serve_remind(void *owner, struct ipc_request *request)
{
    if (scheduler_may_begin(owner))
        tell_scheduler(owner);
    ipc_reply(request, NULL);
}

static void reply_with_start_grains(void *context, const struct value *pillar UNUSED)
{
    const struct pending *greeting = context;
    const struct jobs *jobs = greeting->jobs;

    ipc_reply(greeting->request, map_subset(greeting->request->arena, gatherer_grains(jobs->gatherer),
                                            jobs->config->start_event_grains));
}

static void fetch_for_greeting(void *context, bool changed UNUSED, const char *failure UNUSED)
{
    struct pending *greeting = context;

    if (greeting->jobs->stopping)
        ipc_refuse(greeting->request, "the jobs worker is stopping");
    else
        outlook_refresh_pillar(greeting->jobs->outlook, value_cstring(greeting->request->body),
                               reply_with_start_grains, greeting);
}

/* The link is about to send this master the start event, whose highstate must not get older grains. */
static void serve_greet(void *owner, struct ipc_request *request)
{
    struct jobs *jobs = owner;
    const char *master = value_cstring(request->body);

    free(jobs->greeter);
    jobs->greeter = master ? xstrdup(master) : NULL;
    gatherer_after_first(jobs->gatherer, fetch_for_greeting, pending_new(jobs, request));
    outlook_want_pillar(jobs->outlook, jobs->greeter);
}

static void serve_follow(void *owner, struct ipc_request *request)
{
    struct jobs *jobs = owner;

    followers_serve(jobs->followers, request);
}

static void refresh_pillar_if_changed(void *context, bool changed, const char *failure UNUSED)
{
    struct jobs *jobs = context;

    if (changed)
        outlook_refresh_pillar(jobs->outlook, NULL, NULL, NULL);
}

/* The file and the option hold from now on, and the rest follows. */
static bool reread_grains(struct jobs *jobs, struct error *err)
{
    if (!gatherer_reread(jobs->gatherer, err))
        return false;
    followers_tell(jobs->followers);
    gatherer_refresh(jobs->gatherer, refresh_pillar_if_changed, jobs);
    return true;
}

static void reply_when_fetched(void *context, const struct value *pillar)
{
    struct ipc_request *request = context;
    const struct value *errors = map_get(pillar, "_errors");

    if (value_truthy(errors))
        ipc_refuse(request, "%s", value_str(request->arena, errors));
    else
        ipc_reply(request, NULL);
}

static void refresh_pillar(struct jobs *jobs, struct ipc_request *request)
{
    bool pillar = value_truthy(map_get(request->body, "pillar"));
    bool waits = pillar && value_truthy(map_get(request->body, "wait"));

    if (pillar)
        outlook_refresh_pillar(jobs->outlook, NULL, waits ? reply_when_fetched : NULL, request);
    if (!waits)
        ipc_reply(request, NULL);
}

static void go_on_refreshing(void *context, bool changed UNUSED, const char *failure)
{
    const struct pending *refresh = context;

    if (failure)
        ipc_refuse(refresh->request, "%s", failure);
    else
        refresh_pillar(refresh->jobs, refresh->request);
}

/* Takes {grains, grains_file, pillar, wait}, as refresh.h describes them. */
static void serve_refresh(void *owner, struct ipc_request *request)
{
    struct jobs *jobs = owner;
    struct error err;

    if (value_truthy(map_get(request->body, "grains")))
        gatherer_refresh(jobs->gatherer, go_on_refreshing, pending_new(jobs, request));
    else if (value_truthy(map_get(request->body, "grains_file")) && !reread_grains(jobs, &err))
        ipc_refuse(request, "%s", err.text);
    else
        refresh_pillar(jobs, request);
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
    tell_scheduler(jobs);
    estate_survey(jobs->estate, gatherer_grains(jobs->gatherer), pillar);
    map_set(data, "complete", value_bool(true));
    event_send(jobs->events, "/salt/minion/minion_pillar_refresh_complete", data);
    arena_free(arena);
}

static void on_pillar_fetched(void *owner, const char *master)
{
    struct jobs *jobs = owner;

    if (outlook_has_failed(jobs->outlook)) {
        followers_tell(jobs->followers);
        if (scheduler_may_begin(jobs))
            tell_scheduler(jobs);
    }
    dispatch_pillar_fetched(jobs->dispatch, master);
}

static void on_grains_changed(void *owner)
{
    struct jobs *jobs = owner;

    followers_tell(jobs->followers);
}

static void on_grains_ready(void *owner)
{
    struct jobs *jobs = owner;

    followers_tell(jobs->followers);
    outlook_grains_ready(jobs->outlook);
    dispatch_grains_ready(jobs->dispatch);
}

static void on_grains_due(void *owner)
{
    struct jobs *jobs = owner;

    gatherer_refresh(jobs->gatherer, refresh_pillar_if_changed, jobs);
}

static void set_grains_timer(struct jobs *jobs)
{
    timer_every(&jobs->grains_timer, jobs->config->grains_refresh_every * SECONDS_PER_MINUTE);
}

static void on_reload(void *context)
{
    struct jobs *jobs = context;
    struct error err;

    if (!reread_grains(jobs, &err))
        log_error("Keeping the old grains: %s", err.text);
    outlook_refresh_pillar(jobs->outlook, NULL, NULL, NULL);
    set_grains_timer(jobs);
    dispatch_reloaded(jobs->dispatch);
}

static void set_up(struct jobs *jobs, struct worker *self)
{
    static const struct outlook_events events = {on_pillar_changed, on_pillar_fetched};

    jobs->link = ipc_dial(self->loop, self->config, ENDPOINT_LINK, NULL, NULL);
    jobs->scheduler = ipc_dial(self->loop, self->config, ENDPOINT_SCHEDULER, NULL, NULL);
    jobs->events = worker_event_sender_new(self);
    jobs->estate = estate_new(self, jobs->link);
    jobs->outlook = outlook_new(self, jobs->link, jobs->gatherer, &events, jobs);
    jobs->followers = followers_new(jobs->gatherer, jobs->outlook);
    jobs->dispatch = dispatch_new(self, jobs->link,
                                  (struct dispatch_sources){jobs->gatherer, jobs->outlook, jobs->estate});
    gatherer_after_first(jobs->gatherer, refresh_pillar_if_changed, jobs);
    outlook_want_pillar(jobs->outlook, NULL);
    timer_init(&jobs->grains_timer, self->loop, on_grains_due, jobs);
    set_grains_timer(jobs);
    worker_on_reload(self, on_reload, jobs);
}

static void wind_up(struct jobs *jobs)
{
    jobs->stopping = true;
    timer_stop(&jobs->grains_timer);
    dispatch_free(jobs->dispatch);
    outlook_stop(jobs->outlook);
    ipc_flush(jobs->link);
    ipc_free(jobs->link);
    outlook_free(jobs->outlook);
    estate_free(jobs->estate);
    followers_free(jobs->followers);
    gatherer_free(jobs->gatherer);
    ipc_free(jobs->scheduler);
    event_sender_free(jobs->events);
    free(jobs->greeter);
}

bool jobs_main(struct worker *self, struct error *err)
{
    static const struct ipc_op ops[] = {
        {"published", serve_published}, {"cancel", serve_cancel},
        {"greet", serve_greet},         {"refresh", serve_refresh},
        {"setenv", serve_setenv},       {"remind", serve_remind},
        {"follow", serve_follow},       {0},
    };
    static const struct ipc_service service = {ops};
    static const struct gatherer_events events = {on_grains_ready, on_grains_changed};
    struct jobs jobs = {self->config};

    jobs.gatherer = gatherer_new(self, &events, &jobs, err);
    if (!jobs.gatherer)
        return false;
    set_up(&jobs, self);

    struct ipc_server *server =
        ipc_server_new(self->loop, worker_socket(self, ENDPOINT_JOBS), &service, &jobs);
    bool ok = worker_run(self, err);

    wind_up(&jobs);
    ipc_server_free(server);
    return ok;
}
