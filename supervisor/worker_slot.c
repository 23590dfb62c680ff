#include "supervisor/worker_slot.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "supervisor/skeleton.h"
#include "supervisor/watchdog.h"
#include "transport/io/child.h"

static const double STEADY_RUN = 10; /* a process that lasts this long clears the back-off */
static const double FIRST_BACKOFF = 0.1;
static const double LONGEST_BACKOFF = 30;
static const double STOP_TIMEOUT = 5;

const char *worker_slot_state_name(const struct worker_slot *slot)
{
    static const char *const names[] = {
        [WORKER_SLOT_STARTING] = "starting", [WORKER_SLOT_RUNNING] = "running",
        [WORKER_SLOT_STOPPING] = "stopping", [WORKER_SLOT_WAITING] = "waiting",
        [WORKER_SLOT_STOPPED] = "stopped",
    };

    return names[slot->state];
}

static void note_exit_reason(struct worker_slot *slot, const char *words)
{
    free(slot->exit_reason);
    slot->exit_reason = words ? xstrdup(words) : NULL;
}

static void serve_ready(void *owner, struct ipc_request *request)
{
    struct worker_slot *slot = owner;

    ipc_reply(request, NULL);
    if (slot->state != WORKER_SLOT_STARTING)
        return;
    slot->state = WORKER_SLOT_RUNNING;
    slot->context->ready(slot->context->owner, slot);
}

static void serve_failed(void *owner, struct ipc_request *request)
{
    struct worker_slot *slot = owner;

    slot->gave_up = true;
    note_exit_reason(slot,
                     arena_printf(request->arena, "failed: %.*s", BYTES_ARGS(value_content(request->body))));
    ipc_reply(request, NULL);
}

static void serve_stop_daemon(void *owner, struct ipc_request *request)
{
    struct worker_slot *slot = owner;

    slot->context->stop_daemon(slot->context->owner, (int)value_whole(map_get(request->body, "status"), 1),
                               value_content(map_get(request->body, "why")).data);
    ipc_reply(request, NULL);
}

static void serve_log(void *owner, struct ipc_request *request)
{
    struct worker_slot *slot = owner;
    const struct value *body = request->body;
    double level = value_number(map_get(body, "level"), -1);
    struct log_site site = {value_content(map_get(body, "file")).data,
                            (int)value_whole(map_get(body, "line"), 0),
                            value_content(map_get(body, "function")).data};

    /* A confined worker is not trusted to start no line of its own. */
    if (level >= LEVEL_ALL && level < LEVEL_QUIET && !strchr(site.file, '\n') && !strchr(site.function, '\n'))
        log_file_for((struct log_record){site, (enum log_level)level, slot->name, slot->pid, "", "",
                                         value_content(map_get(body, "text"))});
    ipc_reply(request, NULL);
}

static void on_probe_answered(void *context, const struct value *result, const char *failure UNUSED)
{
    struct worker_slot *slot = context;

    if (result && slot->state != WORKER_SLOT_STOPPING)
        timer_stop(&slot->timer);
}

/* The watchdog has used one half of the timeout, and the probe gets the other. */
static void on_watchdog(struct ev_loop *loop UNUSED, ev_io *watcher, int events UNUSED)
{
    struct worker_slot *slot = watcher->data;

    if (!watchdog_has_gone_off(watcher->fd) || slot->state == WORKER_SLOT_STOPPING ||
        timer_is_set(&slot->timer))
        return;
    ipc_call(slot->ipc, "report", NULL, on_probe_answered, slot);
    timer_after(&slot->timer, slot->context->config->worker_hang_timeout / 2);
}

static void on_timer(void *owner)
{
    struct worker_slot *slot = owner;

    if (slot->state == WORKER_SLOT_WAITING) {
        slot->restarts++;
        worker_slot_start(slot);
        return;
    }
    note_exit_reason(slot, slot->state == WORKER_SLOT_STOPPING ? "did not stop when asked, and was killed"
                                                               : "hung, and was killed");
    kill(slot->pid, SIGKILL);
}

static bool watch_watchdog(struct worker_slot *slot, struct error *err)
{
    int watchdog = watchdog_new(err);

    if (watchdog == -1)
        return false;
    ev_io_init(&slot->watchdog, on_watchdog, watchdog, EV_READ);
    slot->watchdog.data = slot;
    ev_io_start(slot->context->loop, &slot->watchdog);
    watchdog_start(watchdog, slot->context->config);
    return true;
}

static void drop_watchdog(struct worker_slot *slot)
{
    if (!ev_is_active(&slot->watchdog))
        return;
    watchdog_stop(slot->watchdog.fd);
    ev_io_stop(slot->context->loop, &slot->watchdog);
    close(slot->watchdog.fd);
}

struct worker_slot *worker_slot_new(const struct worker_slot_context *context, const struct worker_kind *kind,
                                    const char *name, size_t index)
{
    struct worker_slot *slot = xmalloc(sizeof *slot);

    *slot = (struct worker_slot){.context = context,
                                 .kind = kind,
                                 .index = index,
                                 .name = xstrdup(name),
                                 .state = WORKER_SLOT_STOPPED};
    timer_init(&slot->timer, context->loop, on_timer, slot);
    return slot;
}

void worker_slot_free(struct worker_slot *slot)
{
    if (slot->restart)
        ipc_refuse(slot->restart, "the worker %s was stopped for good", slot->name);
    timer_stop(&slot->timer);
    drop_watchdog(slot);
    ipc_free(slot->ipc);
    arena_free(slot->settings_arena);
    free(slot->name);
    free(slot->last_end);
    free(slot->exit_reason);
    free(slot);
}

void worker_slot_set_settings(struct worker_slot *slot, const struct value *settings)
{
    arena_free(slot->settings_arena);
    slot->settings_arena = arena_new();
    slot->settings = value_copy(slot->settings_arena, settings);
}

static pid_t fork_worker(struct worker_slot *slot, int to_supervisor, struct error *err)
{
    const struct worker_slot_context *context = slot->context;
    int keep[ENDPOINT_COUNT + 2] = {to_supervisor, slot->watchdog.fd};
    size_t kept = 2;

    for (int endpoint = 0; endpoint < ENDPOINT_COUNT; endpoint++) {
        if (slot->kind->endpoints & ENDPOINT_BIT(endpoint))
            keep[kept++] = context->sockets[endpoint];
    }

    pid_t pid = child_fork(CHILD_IS_WORKER, keep, kept, err);

    if (pid == 0)
        skeleton_main(&(struct skeleton_start){slot->kind, slot->name, slot->index, slot->settings,
                                               context->config, context->sockets, to_supervisor,
                                               slot->watchdog.fd});
    return pid;
}

static bool launch(struct worker_slot *slot, struct error *err)
{
    static const struct ipc_op ops[] = {
        {"ready", serve_ready},
        {"failed", serve_failed},
        {"stop_daemon", serve_stop_daemon},
        {"log", serve_log},
        {0},
    };
    static const struct ipc_service service = {ops};
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) == -1)
        return error_errno(err, "cannot make a socket pair");

    pid_t pid = fork_worker(slot, ends[1], err);

    close(ends[1]);
    if (pid == -1) {
        close(ends[0]);
        return false;
    }
    slot->pid = pid;
    slot->ipc = ipc_new(slot->context->loop, ends[0], &service, slot);
    return true;
}

static void end(struct worker_slot *slot, const char *cause)
{
    bool was_asked_to = slot->state == WORKER_SLOT_STOPPING;

    free(slot->last_end);
    slot->last_end = xstrdup(slot->exit_reason ? slot->exit_reason : cause);
    note_exit_reason(slot, NULL);
    timer_stop(&slot->timer);
    drop_watchdog(slot);
    ipc_free(slot->ipc);
    slot->ipc = NULL;
    slot->pid = 0;
    slot->state = WORKER_SLOT_STOPPED;
    slot->context->ended(slot->context->owner, slot, was_asked_to);
}

void worker_slot_start(struct worker_slot *slot)
{
    struct error err;

    slot->state = WORKER_SLOT_STARTING;
    slot->started = clock_steady();
    slot->gave_up = false;
    timer_stop(&slot->timer);
    if (watch_watchdog(slot, &err) && launch(slot, &err))
        return;
    error_prefix(&err, "failed");
    end(slot, err.text);
}

void worker_slot_restart(struct worker_slot *slot, bool was_asked_to)
{
    if (was_asked_to || clock_steady() - slot->started > STEADY_RUN)
        slot->quick_failures = 0;

    double wait =
        slot->quick_failures ? fmin(ldexp(FIRST_BACKOFF, slot->quick_failures - 1), LONGEST_BACKOFF) : 0;

    if (!was_asked_to) {
        log_error("The worker %s %s; starting another in %g s", slot->name, slot->last_end, wait);
        slot->quick_failures++;
    }
    slot->state = WORKER_SLOT_WAITING;
    timer_after(&slot->timer, wait);
}

void worker_slot_stop(struct worker_slot *slot)
{
    if (slot->state == WORKER_SLOT_STOPPING)
        return;
    timer_stop(&slot->timer);
    slot->state = slot->pid ? WORKER_SLOT_STOPPING : WORKER_SLOT_STOPPED;
    if (!slot->pid)
        return;
    kill(slot->pid, SIGTERM);
    kill(slot->pid, SIGCONT);
    timer_after(&slot->timer, STOP_TIMEOUT);
}

void worker_slot_replace(struct worker_slot *slot)
{
    worker_slot_stop(slot);
    if (!slot->pid)
        worker_slot_restart(slot, true);
}

void worker_slot_suspended(struct worker_slot *slot)
{
    watchdog_start(slot->watchdog.fd, slot->context->config);
}

void worker_slot_reaped(struct worker_slot *slot, int wait_status)
{
    ipc_read_now(slot->ipc); /* it may have said why, and ended, since the loop last looked */
    end(slot, slot->state == WORKER_SLOT_STOPPING && wait_status == 0 ? "was stopped"
                                                                      : child_describe_end(wait_status));
}
