/* The skeleton under every worker. By the time its main runs, it has a loop and only its own descriptors. */
#pragma once

#include <ev.h>

#include "supervisor/metrics.h"
#include "transport/ipc/endpoint.h"

struct worker {
    const char *name;
    size_t index;                 /* among the workers of its kind */
    const struct value *settings; /* an instance's entry in its kind's `instances`; otherwise NULL */
    struct ev_loop *loop;
    /*
     * A reload changes it in place, so read an option when it is needed. Only the settings that the worker
     * started with outlast the next one: copy others, or use config_hold.
     */
    const struct config *config;
};

struct worker_kind {
    const char *name;
    bool (*main)(struct worker *self, struct error *err);
    unsigned endpoints; /* the sockets that it serves, as ENDPOINT_BITs */
    /* For a kind of which there are several, named NAME-1 and up. */
    size_t (*count)(const struct config *config);
    /*
     * For a kind whose instances the operator lists: a map from each one's name to all that it is started
     * with. They are named NAME:INSTANCE, a reload adds and removes them, and the daemon runs on without
     * them.
     */
    struct value *(*instances)(struct arena *arena, const struct config *config, struct error *err);
    /* For a kind that only some configurations have, with its sockets. */
    bool (*is_wanted)(const struct config *config);
};

static inline bool worker_is_wanted(const struct worker_kind *kind, const struct config *config)
{
    return !kind->is_wanted || kind->is_wanted(config);
}

int worker_socket(const struct worker *self, enum endpoint endpoint);

/* Shows a metric in brinectl status and metrics: the first a gauge, the second a counter. */
void worker_report(struct worker *self, const char *name, const size_t *metric);
void worker_report_total(struct worker *self, const char *name, const size_t *metric);
/* A histogram, which only brinectl metrics shows. */
void worker_report_durations(struct worker *self, const char *name, const struct histogram *durations);
/* While `*why` is not NULL, health fails with it, and the metric `ready` is 0. */
void worker_report_failure(struct worker *self, char *const *why);
/*
 * For metrics that are worked out only when they are asked for. While one named `ready` is 0, health fails.
 */
void worker_before_report(struct worker *self, void (*update)(void *context), void *context);
void worker_on_reload(struct worker *self, void (*reloaded)(void *context), void *context);

/* As event_sender_new, and what it drops counts in the metric events_dropped. */
NEVER_NULL struct event_sender *worker_event_sender_new(struct worker *self);

/* For a worker that can open no file. */
void worker_log_through_supervisor(struct worker *self);

/* Tells the supervisor that it is ready, and runs the loop until it is told to stop or fails. */
bool worker_run(struct worker *self, struct error *err);
/* Ends worker_run with this error. The supervisor starts another. */
void worker_fail(struct worker *self, const char *why);
/* Stops the whole daemon, for a failure that no restart would mend. */
void worker_stop_daemon(struct worker *self, int exit_status, const char *why);

/* Called when some child has ended. Reap by pid, since tasks reap their own. */
void worker_on_child_end(struct worker *self, void (*ended)(void *context), void *context);
