#include "supervisor/supervisor.h"

#include <stdlib.h>
#include <sys/wait.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/config/companion.h"
#include "supervisor/control.h"
#include "supervisor/detach.h"
#include "supervisor/systemd.h"
#include "supervisor/worker_set.h"

static bool all_stopped(const struct supervisor *supervisor)
{
    const struct worker_slot *slot;

    TAILQ_FOREACH(slot, &supervisor->slots, link) {
        if (slot->state != WORKER_SLOT_STOPPED)
            return false;
    }
    return supervisor->phase == PHASE_STOPPING;
}

static bool all_needed_run(const struct supervisor *supervisor)
{
    const struct worker_slot *slot;

    TAILQ_FOREACH(slot, &supervisor->slots, link) {
        if (slot->state != WORKER_SLOT_RUNNING && !slot->kind->instances)
            return false;
    }
    return true;
}

static void stop(void *owner, int exit_status, const char *why)
{
    struct supervisor *supervisor = owner;
    struct worker_slot *slot;

    if (supervisor->phase == PHASE_STOPPING)
        return;
    log_write(exit_status ? LEVEL_CRITICAL : LEVEL_INFO, "Stopping: %s", why);
    detach_finish(why);
    systemd_notify("STOPPING=1");
    supervisor->phase = PHASE_STOPPING;
    supervisor->exit_status = exit_status;
    /* Salt's tcp minion reconnects at once, and hangs for good if the sign-in that follows is cut off. */
    runtime_close_ports(supervisor->runtime);
    TAILQ_FOREACH(slot, &supervisor->slots, link)
        worker_slot_stop(slot);
}

static void on_ready(void *owner, struct worker_slot *slot)
{
    struct supervisor *supervisor = owner;

    control_slot_changed(slot);
    if (supervisor->phase != PHASE_STARTING || !all_needed_run(supervisor))
        return;
    supervisor->phase = PHASE_RUNNING;
    log_info("The %s is ready", daemon_name(supervisor->context.config));
    systemd_notify("READY=1");
    detach_finish(NULL);
}

static void on_ended(void *owner, struct worker_slot *slot, bool was_asked_to)
{
    struct supervisor *supervisor = owner;
    struct error why;

    if (slot->is_removed) {
        worker_set_remove(&supervisor->slots, slot);
        return;
    }
    if (!was_asked_to)
        control_slot_changed(slot);
    /* What a worker cannot do from the start, such as read a key, the operator must hear of at once. */
    if (supervisor->phase == PHASE_STARTING && slot->gave_up && !slot->kind->instances) {
        error_set(&why, "the worker %s %s", slot->name, slot->last_end);
        stop(supervisor, EXIT_FAILURE, why.text);
    }
    if (supervisor->phase != PHASE_STOPPING)
        worker_slot_restart(slot, was_asked_to);
}

static void reap(struct supervisor *supervisor)
{
    struct worker_slot *slot;
    struct worker_slot *next;
    pid_t pid;
    int status;

    while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0) {
        TAILQ_FOREACH_SAFE(slot, &supervisor->slots, link, next) {
            if (slot->pid != pid)
                continue;
            if (WIFSTOPPED(status))
                worker_slot_suspended(slot);
            else
                worker_slot_reaped(slot, status);
        }
    }
}

static void on_signal(void *owner, int number)
{
    struct supervisor *supervisor = owner;

    if (number == SIGCHLD)
        reap(supervisor);
    else if (number == SIGHUP)
        control_reload(supervisor->control, NULL);
    else
        stop(supervisor, EXIT_SUCCESS, number == SIGINT ? "received SIGINT" : "received SIGTERM");
}

static void on_watchdog(void *owner UNUSED)
{
    systemd_notify("WATCHDOG=1");
}

bool supervisor_reread(struct supervisor *supervisor, struct error *err)
{
    struct config *config = supervisor->context.config;
    struct config *newer = config_reload(supervisor->source, config, err);

    if (!newer || !worker_set_check(supervisor->daemon->workers, newer, err) ||
        !config_start_log(newer, err)) {
        struct error unchanged;

        config_start_log(config, &unchanged);
        config_free(newer);
        return false;
    }
    for (size_t i = 0; i < newer->remarks->count; i++) {
        if (!list_contains(config->remarks, newer->remarks->items[i]))
            log_warning("%s", value_cstring(newer->remarks->items[i]));
    }
    config_adopt(config, newer);
    return supervisor->phase == PHASE_STOPPING ||
           worker_set_match_instances(&supervisor->slots, &supervisor->context, supervisor->daemon->workers,
                                      err);
}

static bool start(struct supervisor *supervisor, struct error *err)
{
    const struct worker_kind *kinds = supervisor->daemon->workers;
    struct worker_slot *slot;

    if (!worker_set_check(kinds, supervisor->context.config, err))
        return false;
    worker_set_add_needed(&supervisor->slots, &supervisor->context, kinds);
    TAILQ_FOREACH(slot, &supervisor->slots, link)
        worker_slot_start(slot);
    return worker_set_match_instances(&supervisor->slots, &supervisor->context, kinds, err);
}

int supervisor_run(const struct daemon *daemon, const struct config_source *source, struct config *config,
                   const struct runtime *runtime)
{
    struct ev_loop *loop = loop_new_for_daemon();
    struct supervisor supervisor = {
        .daemon = daemon, .source = source, .runtime = runtime, .started = clock_steady()};
    struct error err;

    supervisor.context =
        (struct worker_slot_context){loop, config, runtime->sockets, &supervisor, on_ready, on_ended, stop};
    TAILQ_INIT(&supervisor.slots);
    supervisor.control = control_new(&supervisor);
    timer_init(&supervisor.watchdog, loop, on_watchdog, &supervisor);
    timer_every(&supervisor.watchdog, systemd_watchdog_interval());
    if (!signals_start(&supervisor.signals, loop, on_signal, &supervisor, &err) || !start(&supervisor, &err))
        stop(&supervisor, EXIT_FAILURE, err.text);

    while (!all_stopped(&supervisor))
        ev_run(loop, EVRUN_ONCE);

    while (!TAILQ_EMPTY(&supervisor.slots))
        worker_set_remove(&supervisor.slots, TAILQ_FIRST(&supervisor.slots));
    control_free(supervisor.control);
    ev_loop_destroy(loop);
    return supervisor.exit_status;
}
