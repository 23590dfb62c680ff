#include "supervisor/worker.h"

#include <bsd/unistd.h>
#include <stdlib.h>

#include "common/base/log.h"
#include "supervisor/idle.h"
#include "supervisor/signals.h"
#include "supervisor/skeleton.h"
#include "transport/io/timer.h"
#include "transport/ipc/event.h"
#include "transport/ipc/ipc.h"

struct metric {
    struct metric *next;
    const char *name;
    enum metric_kind kind;
    const void *value; /* a size_t, or a histogram */
};

struct skeleton {
    struct worker worker; /* first, so that one pointer serves for both */
    const struct skeleton_start *start;
    struct arena *arena;
    struct ipc *supervisor;
    struct signals signals;
    struct metric *metrics;
    struct metric **metrics_end;
    const char *failure;
    char *const *why_unready; /* or NULL */

    void (*reloaded)(void *context);
    void *reload_context;
    void (*child_ended)(void *context);
    void *child_context;
    void (*update_metrics)(void *context);
    void *metrics_context;
};

static struct skeleton *skeleton_of(struct worker *self)
{
    return (struct skeleton *)self;
}

int worker_socket(const struct worker *self, enum endpoint endpoint)
{
    return ((const struct skeleton *)self)->start->sockets[endpoint];
}

static void add_metric(struct worker *self, const char *name, enum metric_kind kind, const void *metric)
{
    struct skeleton *skeleton = skeleton_of(self);
    struct metric *entry = arena_alloc(skeleton->arena, sizeof *entry);

    *entry = (struct metric){NULL, name, kind, metric};
    *skeleton->metrics_end = entry;
    skeleton->metrics_end = &entry->next;
}

void worker_report(struct worker *self, const char *name, const size_t *metric)
{
    add_metric(self, name, METRIC_GAUGE, metric);
}

void worker_report_total(struct worker *self, const char *name, const size_t *metric)
{
    add_metric(self, name, METRIC_COUNTER, metric);
}

void worker_report_durations(struct worker *self, const char *name, const struct histogram *durations)
{
    add_metric(self, name, METRIC_HISTOGRAM, durations);
}

struct event_sender *worker_event_sender_new(struct worker *self)
{
    struct event_sender *sender = event_sender_new(self->loop, self->config);

    worker_report_total(self, "events_dropped", event_sender_dropped(sender));
    return sender;
}

void worker_report_failure(struct worker *self, char *const *why)
{
    skeleton_of(self)->why_unready = why;
}

void worker_before_report(struct worker *self, void (*update)(void *context), void *context)
{
    skeleton_of(self)->update_metrics = update;
    skeleton_of(self)->metrics_context = context;
}

void worker_on_reload(struct worker *self, void (*reloaded)(void *context), void *context)
{
    skeleton_of(self)->reloaded = reloaded;
    skeleton_of(self)->reload_context = context;
}

void worker_on_child_end(struct worker *self, void (*ended)(void *context), void *context)
{
    skeleton_of(self)->child_ended = ended;
    skeleton_of(self)->child_context = context;
}

static void send_to_log(void *owner, const struct log_record *record)
{
    struct skeleton *skeleton = owner;
    struct arena *arena = arena_new();
    struct value *entry = value_map(arena);

    map_set_int(entry, "level", record->level);
    map_set(entry, "text", value_string(arena, record->message));
    map_set_text(entry, "file", record->site.file);
    map_set_int(entry, "line", record->site.line);
    map_set_text(entry, "function", record->site.function);
    ipc_tell(skeleton->supervisor, "log", entry);
    arena_free(arena);
}

void worker_log_through_supervisor(struct worker *self)
{
    log_divert(send_to_log, skeleton_of(self));
}

static void add_readiness(struct value *report, const char *why_not)
{
    metrics_add(report, "ready", METRIC_GAUGE, &(size_t){!why_not});
    if (why_not)
        map_set_text(map_get(report, "ready"), "why_not", why_not);
}

/* Replies with {name: {kind, value}}. */
static void serve_report(void *owner, struct ipc_request *request)
{
    struct skeleton *skeleton = owner;
    struct value *report = value_map(request->arena);

    if (skeleton->update_metrics)
        skeleton->update_metrics(skeleton->metrics_context);
    for (const struct metric *metric = skeleton->metrics; metric; metric = metric->next)
        metrics_add(report, metric->name, metric->kind, metric->value);
    if (skeleton->why_unready)
        add_readiness(report, *skeleton->why_unready);
    ipc_reply(request, report);
}

static void serve_reload(void *owner, struct ipc_request *request)
{
    struct skeleton *skeleton = owner;
    struct config *config = skeleton->start->config;
    struct error err;
    struct config *newer = config_from_values(config->role, request->body, &err);

    config_hold(config, request->arena); /* until the worker has let go of them */
    if (newer)
        config_adopt(config, newer);
    if (!newer || !config_start_log(config, &err))
        log_error("Cannot reload: %s", err.text);
    if (newer && skeleton->reloaded)
        skeleton->reloaded(skeleton->reload_context);
    ipc_reply(request, NULL);
}

static void on_supervisor_gone(void *owner, struct ipc *closed UNUSED)
{
    struct skeleton *skeleton = owner;

    ev_break(skeleton->worker.loop, EVBREAK_ALL);
}

/* SIGINT and SIGHUP reach a whole process group; they are the supervisor's to act on. */
static void on_signal(void *owner, int number)
{
    struct skeleton *skeleton = owner;

    if (number == SIGTERM)
        ev_break(skeleton->worker.loop, EVBREAK_ALL);
    if (number == SIGCHLD && skeleton->child_ended)
        skeleton->child_ended(skeleton->child_context);
}

bool worker_run(struct worker *self, struct error *err)
{
    struct skeleton *skeleton = skeleton_of(self);

    if (!skeleton->failure) {
        struct idle idle;

        ipc_tell(skeleton->supervisor, "ready", NULL);
        idle_start(&idle, self->loop, self->config, skeleton->start->watchdog);
        ev_run(self->loop, 0);
        idle_stop(&idle);
    }
    return !skeleton->failure || error_set(err, "%s", skeleton->failure);
}

void worker_fail(struct worker *self, const char *why)
{
    skeleton_of(self)->failure = arena_copy(skeleton_of(self)->arena, bytes_of(why));
    ev_break(self->loop, EVBREAK_ALL);
}

void worker_stop_daemon(struct worker *self, int exit_status, const char *why)
{
    struct skeleton *skeleton = skeleton_of(self);
    struct value *body = value_map(skeleton->arena);

    map_set_int(body, "status", exit_status);
    map_set_text(body, "why", why);
    ipc_tell(skeleton->supervisor, "stop_daemon", body);
}

void skeleton_main(const struct skeleton_start *start)
{
    static const struct ipc_op ops[] = {{"report", serve_report}, {"reload", serve_reload}, {0}};
    static const struct ipc_service service = {ops, on_supervisor_gone};
    static struct skeleton skeleton;
    struct error err;

    setproctitle("%s", start->name);
    log_name(start->name);
    config_keep(start->config);
    skeleton.worker =
        (struct worker){start->name, start->index, start->settings, loop_new_for_daemon(), start->config};
    skeleton.start = start;
    skeleton.arena = arena_new();
    skeleton.metrics_end = &skeleton.metrics;
    skeleton.supervisor = ipc_new(skeleton.worker.loop, start->to_supervisor, &service, &skeleton);

    bool ok = signals_start(&skeleton.signals, skeleton.worker.loop, on_signal, &skeleton, &err) &&
              start->kind->main(&skeleton.worker, &err);

    if (!ok)
        ipc_tell(skeleton.supervisor, "failed", value_text(skeleton.arena, err.text));
    ipc_flush(skeleton.supervisor);
    exit(ok ? EXIT_SUCCESS : EXIT_FAILURE);
}
