#include "transport/io/task.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/format/msgpack.h"
#include "transport/io/child.h"
#include "transport/io/reaper.h"
#include "transport/io/stream.h"
#include "transport/io/timer.h"

struct task {
    pid_t pid;
    struct stream *stream;
    struct reaper *reaper; /* once the child has hung up without an answer */
    struct msgpack_scan scan;
    struct timer deadline;
    task_done *done;
    void *context;
    char *overdue; /* the failure to report when the deadline comes */
};

static _Noreturn void run_child(int fd, task_work *work, void *context)
{
    struct arena *arena = arena_new();
    struct value *answer = value_map(arena);
    struct error err;

    setpgid(0, 0);

    struct value *result = work(context, arena, &err);

    map_set(answer, result ? "result" : "error", result ? result : value_text(arena, err.text));
    _exit(write_all(fd, msgpack_pack(arena, answer)) ? EXIT_SUCCESS : EXIT_FAILURE);
}

static void end(struct task *task, bool with_descendants)
{
    if (task->reaper) {
        reaper_detach(task->reaper);
    } else if (task->pid > 0) {
        if (with_descendants)
            child_kill(task->pid);
        else
            kill(task->pid, SIGKILL);
        reaper_start(task->deadline.loop, task->pid, NULL, NULL);
    }
    timer_stop(&task->deadline);
    stream_free(task->stream);
    free(task->overdue);
    free(task);
}

void task_cancel(struct task *task)
{
    if (task)
        end(task, true);
}

static void fail(struct task *task, const char *why)
{
    struct task ended = *task;
    struct error err;

    error_format(&err, "%s", why);
    end(task, true);
    ended.done(ended.context, NULL, err.text);
}

static size_t on_data(void *owner, struct bytes input)
{
    struct task *task = owner;
    enum scan_result scanned = msgpack_scan(&task->scan, input, MSGPACK_MAX_MESSAGE);

    if (scanned == SCAN_PARTIAL)
        return 0;
    if (scanned == SCAN_INVALID) {
        fail(task, "the result is larger than 100 MiB");
        return 0;
    }

    struct arena *arena = arena_new();
    struct task ended = *task;
    struct error err;
    struct value *answer = msgpack_unpack(arena, input, &err);

    end(task, false);
    ended.done(ended.context, map_get(answer, "result"), answer ? map_cstring(answer, "error") : err.text);
    arena_free(arena);
    return input.len;
}

static void on_reaped(void *context, int wait_status)
{
    struct error err;

    error_format(&err, "the process %s", child_describe_end(wait_status));
    fail(context, err.text);
}

static void on_closed(void *owner, const char *why UNUSED)
{
    struct task *task = owner;

    child_kill(task->pid);
    task->reaper = reaper_start(task->deadline.loop, task->pid, on_reaped, task);
}

static void on_deadline(void *owner)
{
    struct task *task = owner;

    fail(task, task->overdue);
}

static bool launch(struct task *task, task_work *work, struct error *err)
{
    static const struct stream_events events = {on_data, on_closed};
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == -1)
        return error_errno(err, "cannot start a process");
    task->pid = child_fork(CHILD_DIES_WITH_PARENT, &ends[1], 1, err);
    if (task->pid == 0)
        run_child(ends[1], work, task->context);
    close(ends[1]);
    if (task->pid == -1) {
        close(ends[0]);
        return false;
    }
    task->stream = stream_new(task->deadline.loop, ends[0], &events, task);
    return true;
}

struct task *task_start(struct ev_loop *loop, double timeout, task_work *work, task_done *done, void *context)
{
    struct task *task = xcalloc(1, sizeof *task);
    struct error err;

    task->done = done;
    task->context = context;
    timer_init(&task->deadline, loop, on_deadline, task);

    bool started = launch(task, work, &err);

    task->overdue = started ? xasprintf("it took longer than %g seconds", timeout) : xstrdup(err.text);
    timer_after(&task->deadline, started ? timeout : 0);
    return task;
}
