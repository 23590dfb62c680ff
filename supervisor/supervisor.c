#include "supervisor/supervisor.h"

#include <stdlib.h>
#include <sys/wait.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "supervisor/control.h"
#include "supervisor/detach.h"
#include "supervisor/systemd.h"

static size_t count_in_state(const struct supervisor *supervisor, enum post_state state)
{
    size_t count = 0;

    for (size_t i = 0; i < supervisor->post_count; i++)
        count += supervisor->posts[i].state == state;
    return count;
}

static bool all_stopped(const struct supervisor *supervisor)
{
    return supervisor->phase == PHASE_STOPPING &&
           count_in_state(supervisor, POST_STOPPED) == supervisor->post_count;
}

static void stop(void *owner, int exit_status, const char *why)
{
    struct supervisor *supervisor = owner;

    if (supervisor->phase == PHASE_STOPPING)
        return;
    log_write(exit_status ? LEVEL_CRITICAL : LEVEL_INFO, "Stopping: %s", why);
    detach_finish(why);
    systemd_notify("STOPPING=1");
    supervisor->phase = PHASE_STOPPING;
    supervisor->exit_status = exit_status;
    for (size_t i = 0; i < supervisor->post_count; i++)
        post_stop(&supervisor->posts[i]);
}

static void on_ready(void *owner, struct post *post)
{
    struct supervisor *supervisor = owner;

    control_post_changed(supervisor->control, post);
    if (supervisor->phase != PHASE_STARTING ||
        count_in_state(supervisor, POST_RUNNING) < supervisor->post_count)
        return;
    supervisor->phase = PHASE_RUNNING;
    log_info("The %s is ready", role_name(supervisor->source->role));
    systemd_notify("READY=1");
    detach_finish(NULL);
}

static void on_ended(void *owner, struct post *post, bool was_asked_to)
{
    struct supervisor *supervisor = owner;
    struct error why;

    if (!was_asked_to)
        control_post_changed(supervisor->control, post);
    /* What a worker cannot do from the start, such as read a key, the operator must hear of at once. */
    if (supervisor->phase == PHASE_STARTING && post->gave_up) {
        error_set(&why, "the worker %s %s", post->name, post->last_end);
        stop(supervisor, EXIT_FAILURE, why.text);
    }
    if (supervisor->phase != PHASE_STOPPING)
        post_restart(post, was_asked_to);
}

static void reap(struct supervisor *supervisor)
{
    pid_t pid;
    int status;

    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
        for (size_t i = 0; i < supervisor->post_count; i++) {
            if (supervisor->posts[i].pid == pid)
                post_reaped(&supervisor->posts[i], status);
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

    if (!newer || !config_start_log(newer, err)) {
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
    return true;
}

static void make_posts(struct supervisor *supervisor)
{
    const struct config *config = supervisor->context.config;
    size_t next = 0;

    for (const struct worker_kind *kind = supervisor->daemon->workers; kind->name; kind++)
        supervisor->post_count += kind->count ? kind->count(config) : 1;
    supervisor->posts = xcalloc(supervisor->post_count, sizeof *supervisor->posts);
    for (const struct worker_kind *kind = supervisor->daemon->workers; kind->name; kind++) {
        for (size_t index = 0; index < (kind->count ? kind->count(config) : 1); index++)
            post_init(&supervisor->posts[next++], &supervisor->context, kind, index);
    }
}

int supervisor_run(const struct daemon *daemon, const struct config_source *source, struct config *config,
                   const int *sockets)
{
    struct ev_loop *loop = loop_new();
    struct supervisor supervisor = {.daemon = daemon, .source = source, .started = clock_steady()};
    struct error err;

    supervisor.context = (struct post_context){loop, config, sockets, &supervisor, on_ready, on_ended, stop};
    make_posts(&supervisor);
    supervisor.control = control_new(&supervisor);
    timer_init(&supervisor.watchdog, loop, on_watchdog, &supervisor);
    timer_every(&supervisor.watchdog, systemd_watchdog_interval());
    if (!signals_start(&supervisor.signals, loop, on_signal, &supervisor, &err))
        stop(&supervisor, EXIT_FAILURE, err.text);
    for (size_t i = 0; i < supervisor.post_count && supervisor.phase == PHASE_STARTING; i++)
        post_start(&supervisor.posts[i]);

    while (!all_stopped(&supervisor))
        ev_run(loop, EVRUN_ONCE);

    control_free(supervisor.control);
    for (size_t i = 0; i < supervisor.post_count; i++)
        post_release(&supervisor.posts[i]);
    free(supervisor.posts);
    ev_loop_destroy(loop);
    return supervisor.exit_status;
}
