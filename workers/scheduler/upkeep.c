#include "workers/scheduler/upkeep.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <time.h>
#include <unistd.h>

#include "common/base/log.h"
#include "store/pki/secrets.h"
#include "store/salt_jobs.h"
#include "transport/io/task.h"
#include "transport/io/timer.h"
#include "transport/ipc/event.h"
#include "workers/common/accepted.h"

static const double LONGEST_SWEEP = 3600;

struct upkeep {
    struct ev_loop *loop;
    const struct config *config;
    struct ipc *store;
    struct ipc *publisher;
    struct event_sender *events;
    struct timer round;
    struct timer quiet;
    ev_io cachedir_changes;

    bool awaits_store;
    struct task *sweep;
    struct arena *present_arena;
    struct value *present; /* {id: None}, at the last round */
};

static int64_t oldest_kept(const struct config *config)
{
    return time(NULL) - (int64_t)config->keep_jobs_seconds;
}

static void on_expiry_begun(void *context, const struct value *result UNUSED, const char *failure UNUSED)
{
    struct upkeep *upkeep = context;

    upkeep->awaits_store = false;
}

/* Also if jobs are kept for ever, since the store then gives back the space of whatever else has gone. */
static void expire_jobs(struct upkeep *upkeep)
{
    int64_t before = upkeep->config->keep_jobs_seconds == 0 ? 0 : oldest_kept(upkeep->config);

    if (upkeep->awaits_store)
        return;
    upkeep->awaits_store = true;
    ipc_call(upkeep->store, "expire_jobs", &(struct value){VALUE_INT, .integer = before}, on_expiry_begun,
             upkeep);
}

static struct value *sweep_salt_jobs(void *context, struct arena *arena UNUSED, struct error *err UNUSED)
{
    const struct upkeep *upkeep = context;

    salt_jobs_expire(upkeep->config, oldest_kept(upkeep->config));
    return value_null();
}

static void on_swept(void *context, const struct value *result, const char *failure)
{
    struct upkeep *upkeep = context;

    upkeep->sweep = NULL;
    if (!result)
        log_error("Cannot delete the old jobs in %s/jobs: %s", upkeep->config->cachedir, failure);
}

static void tend_keys(void *owner)
{
    struct upkeep *upkeep = owner;
    const struct config *config = upkeep->config;
    struct error err;

    if (!secrets_rotate_if_old(config, &err) || !secrets_rotate_if_requested(config, &err))
        log_error("Cannot change the AES key: %s", err.text);
    accepted_keep_only(config, upkeep->publisher, upkeep->store);
}

static struct value *keys_only_in(struct arena *arena, const struct value *these,
                                  const struct value *not_those)
{
    struct value *only = value_list(arena);

    for (size_t i = 0; these && i < these->count; i++) {
        if (!map_find(not_those, these->entries[i].key))
            list_append(only, these->entries[i].key);
    }
    return only;
}

static void on_connected_known(void *context, const struct value *connected, const char *failure UNUSED)
{
    struct upkeep *upkeep = context;

    if (!connected)
        return;

    struct arena *arena = arena_new();
    struct value *present = value_map(arena);
    struct value *change = value_map(arena);
    struct value *roll = value_map(arena);

    for (size_t i = 0; i < connected->count; i++)
        map_set(present, map_cstring(connected->items[i], "id"), value_null());
    map_set(change, "new", keys_only_in(arena, present, upkeep->present));
    map_set(change, "lost", keys_only_in(arena, upkeep->present, present));
    map_set(roll, "present", map_keys(arena, present));
    if (map_get(change, "new")->count || map_get(change, "lost")->count)
        event_send(upkeep->events, "salt/presence/change", change);
    event_send(upkeep->events, "salt/presence/present", roll);
    arena_free(upkeep->present_arena);
    upkeep->present_arena = arena;
    upkeep->present = present;
}

static void on_round(void *owner)
{
    struct upkeep *upkeep = owner;
    const struct config *config = upkeep->config;

    tend_keys(upkeep);
    if (config->presence_events)
        ipc_call(upkeep->publisher, "minions", NULL, on_connected_known, upkeep);
    expire_jobs(upkeep);
    /* A Salt master can leave millions of files there. */
    if (config->keep_jobs_seconds != 0 && !upkeep->sweep)
        upkeep->sweep = task_start(upkeep->loop, LONGEST_SWEEP, sweep_salt_jobs, on_swept, upkeep);
}

static void on_cachedir_changed(struct ev_loop *loop UNUSED, ev_io *watcher, int events UNUSED)
{
    /* Deleting many keys makes one change. A job that is published meanwhile makes its own. */
    static const double QUIET_SECONDS = 0.5;
    struct upkeep *upkeep = watcher->data;
    _Alignas(struct inotify_event) char changes[4096];
    ssize_t len = read(watcher->fd, changes, sizeof changes);
    bool rotation_requested = false;

    for (ssize_t at = 0; at < len;) {
        const struct inotify_event *change = (const struct inotify_event *)(changes + at);

        rotation_requested |= change->len && strcmp(change->name, SECRETS_ROTATION_REQUEST) == 0;
        at += (ssize_t)(sizeof *change + change->len);
    }
    if (rotation_requested)
        timer_after(&upkeep->quiet, QUIET_SECONDS);
}

void upkeep_reloaded(struct upkeep *upkeep)
{
    timer_every(&upkeep->round, upkeep->config->loop_interval);
}

static void watch_cachedir(struct upkeep *upkeep)
{
    int fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);

    ev_io_init(&upkeep->cachedir_changes, on_cachedir_changed, fd, EV_READ);
    upkeep->cachedir_changes.data = upkeep;
    if (fd != -1 && inotify_add_watch(fd, upkeep->config->cachedir, IN_MOVED_TO | IN_CREATE) != -1)
        ev_io_start(upkeep->loop, &upkeep->cachedir_changes);
    else
        log_warning("Cannot watch %s, so a deleted minion stays connected for up to loop_interval: %s",
                    upkeep->config->cachedir, strerror(errno));
}

struct upkeep *upkeep_new(struct worker *worker)
{
    struct upkeep *upkeep = xcalloc(1, sizeof *upkeep);

    upkeep->loop = worker->loop;
    upkeep->config = worker->config;
    upkeep->store = ipc_dial(worker->loop, worker->config, ENDPOINT_STORE, NULL, NULL);
    upkeep->publisher = ipc_dial(worker->loop, worker->config, ENDPOINT_PUBLISHER, NULL, NULL);
    upkeep->events = worker_event_sender_new(worker);
    timer_init(&upkeep->round, worker->loop, on_round, upkeep);
    timer_init(&upkeep->quiet, worker->loop, tend_keys, upkeep);
    upkeep_reloaded(upkeep);
    watch_cachedir(upkeep);
    return upkeep;
}

void upkeep_free(struct upkeep *upkeep)
{
    ev_io_stop(upkeep->loop, &upkeep->cachedir_changes);
    if (upkeep->cachedir_changes.fd != -1)
        close(upkeep->cachedir_changes.fd);
    timer_stop(&upkeep->round);
    timer_stop(&upkeep->quiet);
    task_cancel(upkeep->sweep);
    ipc_free(upkeep->store);
    ipc_free(upkeep->publisher);
    event_sender_free(upkeep->events);
    arena_free(upkeep->present_arena);
    free(upkeep);
}
