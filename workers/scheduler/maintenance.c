#include "workers/scheduler/maintenance.h"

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

struct maintenance {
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
    struct maintenance *maintenance = context;

    maintenance->awaits_store = false;
}

/* Also if jobs are kept for ever, since the store then gives back the space of whatever else has gone. */
static void expire_jobs(struct maintenance *maintenance)
{
    int64_t before = maintenance->config->keep_jobs_seconds == 0 ? 0 : oldest_kept(maintenance->config);

    if (maintenance->awaits_store)
        return;
    maintenance->awaits_store = true;
    ipc_call(maintenance->store, "expire_jobs", &(struct value){VALUE_INT, .integer = before},
             on_expiry_begun, maintenance);
}

static struct value *sweep_salt_jobs(void *context, struct arena *arena UNUSED, struct error *err UNUSED)
{
    const struct maintenance *maintenance = context;

    salt_jobs_expire(maintenance->config, oldest_kept(maintenance->config));
    return value_null();
}

static void on_swept(void *context, const struct value *result, const char *failure)
{
    struct maintenance *maintenance = context;

    maintenance->sweep = NULL;
    if (!result)
        log_error("Cannot delete the old jobs in %s/jobs: %s", maintenance->config->cachedir, failure);
}

static void maintain_keys(void *owner)
{
    struct maintenance *maintenance = owner;
    const struct config *config = maintenance->config;
    struct error err;

    if (!secrets_rotate_if_old(config, &err) || !secrets_rotate_if_requested(config, &err))
        log_error("Cannot change the AES key: %s", err.text);
    accepted_keep_only(config, maintenance->publisher, maintenance->store);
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
    struct maintenance *maintenance = context;

    if (!connected)
        return;

    struct arena *arena = arena_new();
    struct value *present = value_map(arena);
    struct value *change = value_map(arena);
    struct value *roll = value_map(arena);

    for (size_t i = 0; i < connected->count; i++)
        map_set(present, map_cstring(connected->items[i], "id"), value_null());
    map_set(change, "new", keys_only_in(arena, present, maintenance->present));
    map_set(change, "lost", keys_only_in(arena, maintenance->present, present));
    map_set(roll, "present", map_keys(arena, present));
    if (map_get(change, "new")->count || map_get(change, "lost")->count)
        event_send(maintenance->events, "salt/presence/change", change);
    event_send(maintenance->events, "salt/presence/present", roll);
    arena_free(maintenance->present_arena);
    maintenance->present_arena = arena;
    maintenance->present = present;
}

static void on_round(void *owner)
{
    struct maintenance *maintenance = owner;
    const struct config *config = maintenance->config;

    maintain_keys(maintenance);
    if (config->presence_events)
        ipc_call(maintenance->publisher, "minions", NULL, on_connected_known, maintenance);
    expire_jobs(maintenance);
    /* A Salt master can leave millions of files there. */
    if (config->keep_jobs_seconds != 0 && !maintenance->sweep)
        maintenance->sweep =
            task_start(maintenance->loop, LONGEST_SWEEP, sweep_salt_jobs, on_swept, maintenance);
}

static void on_cachedir_changed(struct ev_loop *loop UNUSED, ev_io *watcher, int events UNUSED)
{
    /* Deleting many keys makes one change. A job that is published meanwhile makes its own. */
    static const double QUIET_SECONDS = 0.5;
    struct maintenance *maintenance = watcher->data;
    _Alignas(struct inotify_event) char changes[4096];
    ssize_t len = read(watcher->fd, changes, sizeof changes);
    bool rotation_requested = false;

    for (ssize_t at = 0; at < len;) {
        const struct inotify_event *change = (const struct inotify_event *)(changes + at);

        rotation_requested |= change->len && strcmp(change->name, SECRETS_ROTATION_REQUEST) == 0;
        at += (ssize_t)(sizeof *change + change->len);
    }
    if (rotation_requested)
        timer_after(&maintenance->quiet, QUIET_SECONDS);
}

void maintenance_reloaded(struct maintenance *maintenance)
{
    timer_every(&maintenance->round, maintenance->config->loop_interval);
}

static void watch_cachedir(struct maintenance *maintenance)
{
    int fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);

    ev_io_init(&maintenance->cachedir_changes, on_cachedir_changed, fd, EV_READ);
    maintenance->cachedir_changes.data = maintenance;
    if (fd != -1 && inotify_add_watch(fd, maintenance->config->cachedir, IN_MOVED_TO | IN_CREATE) != -1)
        ev_io_start(maintenance->loop, &maintenance->cachedir_changes);
    else
        log_warning("Cannot watch %s, so a deleted minion stays connected for up to loop_interval: %s",
                    maintenance->config->cachedir, strerror(errno));
}

struct maintenance *maintenance_new(struct worker *worker)
{
    struct maintenance *maintenance = xcalloc(1, sizeof *maintenance);

    maintenance->loop = worker->loop;
    maintenance->config = worker->config;
    maintenance->store = ipc_dial(worker->loop, worker->config, ENDPOINT_STORE, NULL, NULL);
    maintenance->publisher = ipc_dial(worker->loop, worker->config, ENDPOINT_PUBLISHER, NULL, NULL);
    maintenance->events = worker_event_sender_new(worker);
    timer_init(&maintenance->round, worker->loop, on_round, maintenance);
    timer_init(&maintenance->quiet, worker->loop, maintain_keys, maintenance);
    maintenance_reloaded(maintenance);
    watch_cachedir(maintenance);
    return maintenance;
}

void maintenance_free(struct maintenance *maintenance)
{
    ev_io_stop(maintenance->loop, &maintenance->cachedir_changes);
    if (maintenance->cachedir_changes.fd != -1)
        close(maintenance->cachedir_changes.fd);
    timer_stop(&maintenance->round);
    timer_stop(&maintenance->quiet);
    task_cancel(maintenance->sweep);
    ipc_free(maintenance->store);
    ipc_free(maintenance->publisher);
    event_sender_free(maintenance->events);
    arena_free(maintenance->present_arena);
    free(maintenance);
}
