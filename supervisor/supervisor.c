#include "supervisor/supervisor.h"

#include <stdlib.h>
#include <sys/wait.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/config/companion.h"
#include "supervisor/control.h"
#include "supervisor/detach.h"
#include "supervisor/staff.h"
#include "supervisor/systemd.h"

static bool all_stopped(const struct supervisor *supervisor)
{
    const struct post *post;

    TAILQ_FOREACH(post, &supervisor->posts, link) {
        if (post->state != POST_STOPPED)
            return false;
    }
    return supervisor->phase == PHASE_STOPPING;
}

static bool all_needed_run(const struct supervisor *supervisor)
{
    const struct post *post;

    TAILQ_FOREACH(post, &supervisor->posts, link) {
        if (post->state != POST_RUNNING && !post->kind->members)
            return false;
    }
    return true;
}

static void stop(void *owner, int exit_status, const char *why)
{
    struct supervisor *supervisor = owner;
    struct post *post;

    if (supervisor->phase == PHASE_STOPPING)
        return;
    log_write(exit_status ? LEVEL_CRITICAL : LEVEL_INFO, "Stopping: %s", why);
    detach_finish(why);
    systemd_notify("STOPPING=1");
    supervisor->phase = PHASE_STOPPING;
    supervisor->exit_status = exit_status;
    /* Salt's tcp minion reconnects at once, and hangs for good if the sign-in that follows is cut off. */
    premises_close_ports(supervisor->premises);
    TAILQ_FOREACH(post, &supervisor->posts, link)
        post_stop(post);
}

static void on_ready(void *owner, struct post *post)
{
    struct supervisor *supervisor = owner;

    control_post_changed(post);
    if (supervisor->phase != PHASE_STARTING || !all_needed_run(supervisor))
        return;
    supervisor->phase = PHASE_RUNNING;
    log_info("The %s is ready", daemon_name(supervisor->context.config));
    systemd_notify("READY=1");
    detach_finish(NULL);
}

static void on_ended(void *owner, struct post *post, bool was_asked_to)
{
    struct supervisor *supervisor = owner;
    struct error why;

    if (post->dismissed) {
        staff_remove(&supervisor->posts, post);
        return;
    }
    if (!was_asked_to)
        control_post_changed(post);
    /* What a worker cannot do from the start, such as read a key, the operator must hear of at once. */
    if (supervisor->phase == PHASE_STARTING && post->gave_up && !post->kind->members) {
        error_set(&why, "the worker %s %s", post->name, post->last_end);
        stop(supervisor, EXIT_FAILURE, why.text);
    }
    if (supervisor->phase != PHASE_STOPPING)
        post_restart(post, was_asked_to);
}

static void reap(struct supervisor *supervisor)
{
    struct post *post;
    struct post *next;
    pid_t pid;
    int status;

    while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0) {
        TAILQ_FOREACH_SAFE(post, &supervisor->posts, link, next) {
            if (post->pid != pid)
                continue;
            if (WIFSTOPPED(status))
                post_suspended(post);
            else
                post_reaped(post, status);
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

    if (!newer || !staff_check(supervisor->daemon->workers, newer, err) || !config_start_log(newer, err)) {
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
           staff_match_members(&supervisor->posts, &supervisor->context, supervisor->daemon->workers, err);
}

static bool start(struct supervisor *supervisor, struct error *err)
{
    const struct worker_kind *kinds = supervisor->daemon->workers;
    struct post *post;

    if (!staff_check(kinds, supervisor->context.config, err))
        return false;
    staff_add_needed(&supervisor->posts, &supervisor->context, kinds);
    TAILQ_FOREACH(post, &supervisor->posts, link)
        post_start(post);
    return staff_match_members(&supervisor->posts, &supervisor->context, kinds, err);
}

int supervisor_run(const struct daemon *daemon, const struct config_source *source, struct config *config,
                   const struct premises *premises)
{
    struct ev_loop *loop = loop_new_for_daemon();
    struct supervisor supervisor = {
        .daemon = daemon, .source = source, .premises = premises, .started = clock_steady()};
    struct error err;

    supervisor.context =
        (struct post_context){loop, config, premises->sockets, &supervisor, on_ready, on_ended, stop};
    TAILQ_INIT(&supervisor.posts);
    supervisor.control = control_new(&supervisor);
    timer_init(&supervisor.watchdog, loop, on_watchdog, &supervisor);
    timer_every(&supervisor.watchdog, systemd_watchdog_interval());
    if (!signals_start(&supervisor.signals, loop, on_signal, &supervisor, &err) || !start(&supervisor, &err))
        stop(&supervisor, EXIT_FAILURE, err.text);

    while (!all_stopped(&supervisor))
        ev_run(loop, EVRUN_ONCE);

    while (!TAILQ_EMPTY(&supervisor.posts))
        staff_remove(&supervisor.posts, TAILQ_FIRST(&supervisor.posts));
    control_free(supervisor.control);
    ev_loop_destroy(loop);
    return supervisor.exit_status;
}
