#include "supervisor/post.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "supervisor/deadman.h"
#include "supervisor/skeleton.h"
#include "transport/io/child.h"

static const double STEADY_RUN = 10; /* a process that lasts this long clears the back-off */
static const double FIRST_BACKOFF = 0.1;
static const double LONGEST_BACKOFF = 30;
static const double STOP_PATIENCE = 5;

const char *post_state_name(const struct post *post)
{
    static const char *const names[] = {
        [POST_STARTING] = "starting", [POST_RUNNING] = "running", [POST_STOPPING] = "stopping",
        [POST_WAITING] = "waiting",   [POST_STOPPED] = "stopped",
    };

    return names[post->state];
}

static void note_last_words(struct post *post, const char *words)
{
    free(post->last_words);
    post->last_words = words ? xstrdup(words) : NULL;
}

static void serve_ready(void *owner, struct ipc_request *request)
{
    struct post *post = owner;

    ipc_reply(request, NULL);
    if (post->state != POST_STARTING)
        return;
    post->state = POST_RUNNING;
    post->context->ready(post->context->owner, post);
}

static void serve_failed(void *owner, struct ipc_request *request)
{
    struct post *post = owner;

    post->gave_up = true;
    note_last_words(post,
                    arena_printf(request->arena, "failed: %.*s", BYTES_ARGS(value_content(request->body))));
    ipc_reply(request, NULL);
}

static void serve_stop_daemon(void *owner, struct ipc_request *request)
{
    struct post *post = owner;

    post->context->stop_daemon(post->context->owner, (int)value_whole(map_get(request->body, "status"), 1),
                               value_content(map_get(request->body, "why")).data);
    ipc_reply(request, NULL);
}

static void serve_log(void *owner, struct ipc_request *request)
{
    struct post *post = owner;
    const struct value *body = request->body;
    double level = value_number(map_get(body, "level"), -1);
    struct log_site site = {value_content(map_get(body, "file")).data,
                            (int)value_whole(map_get(body, "line"), 0),
                            value_content(map_get(body, "function")).data};

    /* A confined worker is not trusted to start no line of its own. */
    if (level >= LEVEL_ALL && level < LEVEL_QUIET && !strchr(site.file, '\n') && !strchr(site.function, '\n'))
        log_file_for((struct log_record){site, (enum log_level)level, post->name, post->pid, "", "",
                                         value_content(map_get(body, "text"))});
    ipc_reply(request, NULL);
}

static void on_probe_answered(void *context, const struct value *result, const char *failure UNUSED)
{
    struct post *post = context;

    if (result && post->state != POST_STOPPING)
        timer_stop(&post->timer);
}

/* The deadman has used one half of the time-out, and the probe gets the other. */
static void on_deadman(struct ev_loop *loop UNUSED, ev_io *watcher, int events UNUSED)
{
    struct post *post = watcher->data;

    if (!deadman_has_gone_off(watcher->fd) || post->state == POST_STOPPING || timer_is_set(&post->timer))
        return;
    ipc_call(post->ipc, "report", NULL, on_probe_answered, post);
    timer_after(&post->timer, post->context->config->worker_hang_timeout / 2);
}

static void on_timer(void *owner)
{
    struct post *post = owner;

    if (post->state == POST_WAITING) {
        post->restarts++;
        post_start(post);
        return;
    }
    note_last_words(post, post->state == POST_STOPPING ? "did not stop when asked, and was killed"
                                                       : "hung, and was killed");
    kill(post->pid, SIGKILL);
}

static bool watch_deadman(struct post *post, struct error *err)
{
    int deadman = deadman_new(err);

    if (deadman == -1)
        return false;
    ev_io_init(&post->deadman, on_deadman, deadman, EV_READ);
    post->deadman.data = post;
    ev_io_start(post->context->loop, &post->deadman);
    deadman_start(deadman, post->context->config);
    return true;
}

static void drop_deadman(struct post *post)
{
    if (!ev_is_active(&post->deadman))
        return;
    deadman_stop(post->deadman.fd);
    ev_io_stop(post->context->loop, &post->deadman);
    close(post->deadman.fd);
}

struct post *post_new(const struct post_context *context, const struct worker_kind *kind, const char *name,
                      size_t index)
{
    struct post *post = xmalloc(sizeof *post);

    *post = (struct post){
        .context = context, .kind = kind, .index = index, .name = xstrdup(name), .state = POST_STOPPED};
    timer_init(&post->timer, context->loop, on_timer, post);
    return post;
}

void post_free(struct post *post)
{
    if (post->restart)
        ipc_refuse(post->restart, "the worker %s was stopped for good", post->name);
    timer_stop(&post->timer);
    drop_deadman(post);
    ipc_free(post->ipc);
    arena_free(post->charter_arena);
    free(post->name);
    free(post->last_end);
    free(post->last_words);
    free(post);
}

void post_set_charter(struct post *post, const struct value *charter)
{
    arena_free(post->charter_arena);
    post->charter_arena = arena_new();
    post->charter = value_copy(post->charter_arena, charter);
}

static pid_t fork_worker(struct post *post, int to_supervisor, struct error *err)
{
    const struct post_context *context = post->context;
    int keep[ENDPOINT_COUNT + 2] = {to_supervisor, post->deadman.fd};
    size_t kept = 2;

    for (int endpoint = 0; endpoint < ENDPOINT_COUNT; endpoint++) {
        if (post->kind->endpoints & ENDPOINT_BIT(endpoint))
            keep[kept++] = context->sockets[endpoint];
    }

    pid_t pid = child_fork(CHILD_IS_WORKER, keep, kept, err);

    if (pid == 0)
        skeleton_main(&(struct skeleton_start){post->kind, post->name, post->index, post->charter,
                                               context->config, context->sockets, to_supervisor,
                                               post->deadman.fd});
    return pid;
}

static bool launch(struct post *post, struct error *err)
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

    pid_t pid = fork_worker(post, ends[1], err);

    close(ends[1]);
    if (pid == -1) {
        close(ends[0]);
        return false;
    }
    post->pid = pid;
    post->ipc = ipc_new(post->context->loop, ends[0], &service, post);
    return true;
}

static void end(struct post *post, const char *cause)
{
    bool was_asked_to = post->state == POST_STOPPING;

    free(post->last_end);
    post->last_end = xstrdup(post->last_words ? post->last_words : cause);
    note_last_words(post, NULL);
    timer_stop(&post->timer);
    drop_deadman(post);
    ipc_free(post->ipc);
    post->ipc = NULL;
    post->pid = 0;
    post->state = POST_STOPPED;
    post->context->ended(post->context->owner, post, was_asked_to);
}

void post_start(struct post *post)
{
    struct error err;

    post->state = POST_STARTING;
    post->started = clock_steady();
    post->gave_up = false;
    timer_stop(&post->timer);
    if (watch_deadman(post, &err) && launch(post, &err))
        return;
    error_prefix(&err, "failed");
    end(post, err.text);
}

void post_restart(struct post *post, bool was_asked_to)
{
    if (was_asked_to || clock_steady() - post->started > STEADY_RUN)
        post->quick_failures = 0;

    double wait =
        post->quick_failures ? fmin(ldexp(FIRST_BACKOFF, post->quick_failures - 1), LONGEST_BACKOFF) : 0;

    if (!was_asked_to) {
        log_error("The worker %s %s; starting another in %g s", post->name, post->last_end, wait);
        post->quick_failures++;
    }
    post->state = POST_WAITING;
    timer_after(&post->timer, wait);
}

void post_stop(struct post *post)
{
    if (post->state == POST_STOPPING)
        return;
    timer_stop(&post->timer);
    post->state = post->pid ? POST_STOPPING : POST_STOPPED;
    if (!post->pid)
        return;
    kill(post->pid, SIGTERM);
    kill(post->pid, SIGCONT);
    timer_after(&post->timer, STOP_PATIENCE);
}

void post_replace(struct post *post)
{
    post_stop(post);
    if (!post->pid)
        post_restart(post, true);
}

void post_suspended(struct post *post)
{
    deadman_start(post->deadman.fd, post->context->config);
}

void post_reaped(struct post *post, int wait_status)
{
    ipc_read_now(post->ipc); /* it may have said why, and ended, since the loop last looked */
    end(post,
        post->state == POST_STOPPING && wait_status == 0 ? "was stopped" : child_describe_end(wait_status));
}
