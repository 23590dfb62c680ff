/*
 * The minion's `jobs` worker: it keeps the grains and pillar up to date, tells the other workers of them, and
 * takes the jobs.
 */
#include <stdlib.h>

#include "common/base/log.h"
#include "common/process/environment.h"
#include "common/value/print.h"
#include "modules/minion_host.h"
#include "transport/io/timer.h"
#include "transport/ipc/event.h"
#include "transport/rpc/jobs.h"
#include "transport/rpc/scheduler.h"
#include "workers/jobs/dispatch.h"
#include "workers/jobs/grains_pillar_feed.h"
#include "workers/workers.h"

enum {
    SECONDS_PER_MINUTE = 60,
};

struct jobs {
    const struct config *config;
    struct ipc *link;
    struct ipc *scheduler;
    struct event_sender *events;
    struct grains_loader *loader;
    struct grains_pillar *data;
    struct grains_pillar_feed *feed;
    struct managed_resources *managed;
    struct dispatch *dispatch;
    struct timer grains_timer; /* for grains_refresh_every */
    char *start_event_master;  /* the last master to greet it, or NULL */
    bool stopping;
};

/* A request that waits for the grains or the pillar. It lives in that request's arena. */
struct pending_request {
    struct jobs *jobs;
    struct ipc_request *request;
    struct jobs_refresh refresh; /* if that is the request */
};

static struct pending_request *pending_new(struct jobs *jobs, struct ipc_request *request)
{
    struct pending_request *pending = arena_alloc(request->arena, sizeof *pending);

    *pending = (struct pending_request){jobs, request};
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

/* The first such message also tells the scheduler that a master has been reached. */
static void tell_scheduler(const struct jobs *jobs)
{
    struct arena *arena = arena_new();
    const struct value *pillar = grains_pillar_pillar(jobs->data, arena, NULL);
    const char *master = grains_pillar_latest_master(jobs->data);
    struct scheduler_pillar message = {
        .pillar = MAP_PICK(arena, pillar, "schedule", "beacons", "mine_functions", "_errors"),
        .master = master ? master : jobs->start_event_master};

    scheduler_pillar_tell(jobs->scheduler, &message);
    arena_free(arena);
}

/* Without a pillar, the scheduler goes by what was kept of the last good one. */
static bool scheduler_may_begin(const struct jobs *jobs)
{
    return grains_pillar_has_pillar(jobs->data, NULL) ||
           (grains_pillar_has_failed(jobs->data) &&
            (jobs->start_event_master || minion_is_masterless(jobs->config)));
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
    const struct pending_request *pending = context;
    const struct jobs *jobs = pending->jobs;

    ipc_reply(pending->request, map_subset(pending->request->arena, grains_loader_grains(jobs->loader),
                                           jobs->config->start_event_grains));
}

static void fetch_for_start_event(void *context, bool changed UNUSED, const char *failure UNUSED)
{
    struct pending_request *pending = context;

    if (pending->jobs->stopping)
        ipc_refuse(pending->request, "the jobs worker is stopping");
    else
        grains_pillar_refresh_pillar(pending->jobs->data, value_cstring(pending->request->body),
                                     reply_with_start_grains, pending);
}

/* The link is about to send this master the start event, whose highstate must not get older grains. */
static void serve_greet(void *owner, struct ipc_request *request)
{
    struct jobs *jobs = owner;
    const char *master = value_cstring(request->body);

    free(jobs->start_event_master);
    jobs->start_event_master = master ? xstrdup(master) : NULL;
    grains_loader_after_first(jobs->loader, fetch_for_start_event, pending_new(jobs, request));
    grains_pillar_want_pillar(jobs->data, jobs->start_event_master);
}

static void serve_follow(void *owner, struct ipc_request *request)
{
    struct jobs *jobs = owner;

    grains_pillar_feed_serve(jobs->feed, request);
}

static void refresh_pillar_if_changed(void *context, bool changed, const char *failure UNUSED)
{
    struct jobs *jobs = context;

    if (changed)
        grains_pillar_refresh_pillar(jobs->data, NULL, NULL, NULL);
}

/* The file and the option hold from now on, and the rest follows. */
static bool reread_grains(struct jobs *jobs, struct error *err)
{
    if (!grains_loader_reread(jobs->loader, err))
        return false;
    grains_pillar_feed_changed(jobs->feed);
    grains_loader_refresh(jobs->loader, refresh_pillar_if_changed, jobs);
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

static void refresh_pillar(const struct pending_request *pending)
{
    struct ipc_request *request = pending->request;
    bool waits = pending->refresh.pillar && pending->refresh.wait;

    if (pending->refresh.pillar)
        grains_pillar_refresh_pillar(pending->jobs->data, NULL, waits ? reply_when_fetched : NULL, request);
    if (!waits)
        ipc_reply(request, NULL);
}

static void go_on_refreshing(void *context, bool changed UNUSED, const char *failure)
{
    const struct pending_request *pending = context;

    if (failure)
        ipc_refuse(pending->request, "%s", failure);
    else
        refresh_pillar(pending);
}

static void serve_refresh(void *owner, struct ipc_request *request)
{
    struct jobs *jobs = owner;
    struct pending_request *pending = pending_new(jobs, request);
    struct error err;

    if (!jobs_refresh_receive(request, &pending->refresh))
        return;
    if (pending->refresh.grains)
        grains_loader_refresh(jobs->loader, go_on_refreshing, pending);
    else if (pending->refresh.grains_file && !reread_grains(jobs, &err))
        ipc_refuse(request, "%s", err.text);
    else
        refresh_pillar(pending);
}

/* Later jobs inherit this worker's environment. */
static void serve_setenv(UNUSED void *owner, struct ipc_request *request)
{
    struct error err;

    if (!value_is(request->body, VALUE_MAP))
        ipc_refuse(request, "the message 'setenv' must be a map");
    else if (environment_change(request->body, &err))
        ipc_reply(request, NULL);
    else
        ipc_refuse(request, "%s", err.text);
}

static void on_pillar_changed(void *owner, const struct value *pillar)
{
    struct jobs *jobs = owner;
    struct arena *arena = arena_new();
    struct value *data = value_map(arena);

    grains_pillar_feed_changed(jobs->feed);
    tell_scheduler(jobs);
    managed_resources_discover(jobs->managed, grains_loader_grains(jobs->loader), pillar);
    map_set(data, "complete", value_bool(true));
    event_send(jobs->events, "/salt/minion/minion_pillar_refresh_complete", data);
    arena_free(arena);
}

static void on_pillar_fetched(void *owner, const char *master)
{
    struct jobs *jobs = owner;

    if (grains_pillar_has_failed(jobs->data)) {
        grains_pillar_feed_changed(jobs->feed);
        if (scheduler_may_begin(jobs))
            tell_scheduler(jobs);
    }
    dispatch_pillar_fetched(jobs->dispatch, master);
}

static void on_grains_changed(void *owner)
{
    struct jobs *jobs = owner;

    grains_pillar_feed_changed(jobs->feed);
}

static void on_grains_ready(void *owner)
{
    struct jobs *jobs = owner;

    grains_pillar_feed_changed(jobs->feed);
    grains_pillar_grains_ready(jobs->data);
    dispatch_grains_ready(jobs->dispatch);
}

static void on_grains_due(void *owner)
{
    struct jobs *jobs = owner;

    grains_loader_refresh(jobs->loader, refresh_pillar_if_changed, jobs);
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
    grains_pillar_refresh_pillar(jobs->data, NULL, NULL, NULL);
    set_grains_timer(jobs);
    dispatch_reloaded(jobs->dispatch);
}

static void set_up(struct jobs *jobs, struct worker *self)
{
    static const struct grains_pillar_events events = {on_pillar_changed, on_pillar_fetched};

    jobs->link = ipc_dial(self->loop, self->config, ENDPOINT_LINK, NULL, NULL);
    jobs->scheduler = ipc_dial(self->loop, self->config, ENDPOINT_SCHEDULER, NULL, NULL);
    jobs->events = worker_event_sender_new(self);
    jobs->managed = managed_resources_new(self, jobs->link);
    jobs->data = grains_pillar_new(self, jobs->link, jobs->loader, &events, jobs);
    jobs->feed = grains_pillar_feed_new(jobs->loader, jobs->data);
    jobs->dispatch =
        dispatch_new(self, jobs->link, (struct dispatch_sources){jobs->loader, jobs->data, jobs->managed});
    grains_loader_after_first(jobs->loader, refresh_pillar_if_changed, jobs);
    grains_pillar_want_pillar(jobs->data, NULL);
    timer_init(&jobs->grains_timer, self->loop, on_grains_due, jobs);
    set_grains_timer(jobs);
    worker_on_reload(self, on_reload, jobs);
}

static void tear_down(struct jobs *jobs)
{
    jobs->stopping = true;
    timer_stop(&jobs->grains_timer);
    dispatch_free(jobs->dispatch);
    grains_pillar_stop(jobs->data);
    ipc_flush(jobs->link);
    ipc_free(jobs->link);
    grains_pillar_free(jobs->data);
    managed_resources_free(jobs->managed);
    grains_pillar_feed_free(jobs->feed);
    grains_loader_free(jobs->loader);
    ipc_free(jobs->scheduler);
    event_sender_free(jobs->events);
    free(jobs->start_event_master);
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
    static const struct grains_loader_events events = {on_grains_ready, on_grains_changed};
    struct jobs jobs = {self->config};

    jobs.loader = grains_loader_new(self, &events, &jobs, err);
    if (!jobs.loader)
        return false;
    set_up(&jobs, self);

    struct ipc_server *server =
        ipc_server_new(self->loop, worker_socket(self, ENDPOINT_JOBS), &service, &jobs);
    bool ok = worker_run(self, err);

    tear_down(&jobs);
    ipc_server_free(server);
    return ok;
}
