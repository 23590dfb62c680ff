#include "highstate/parallel.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/format/msgpack.h"
#include "common/process/process.h"
#include "highstate/result.h"
#include "highstate/step.h"
#include "transport/client/uplink.h"
#include "transport/io/child.h"

struct parallel {
    pid_t pid;
    int pidfd;
    int fd; /* a file in memory, so that a large result holds the child up no more than a small one */
};

/* The parent's connection is the parent's. */
static bool reconnect(struct host *host, struct error *err)
{
    host->files = NULL;
    if (!host->uplink)
        return true;
    host->uplink = uplink_minion_is_connected(host->config) ? uplink_through_minion(host->config, NULL)
                                                            : uplink_direct(host->config, NULL, err);
    return host->uplink != NULL;
}

static _Noreturn void be_child(struct session *session, const struct chunk *chunk,
                               const struct value *changed, int fd)
{
    double start = clock_steady();
    struct error err;
    struct value *result = reconnect(&session->host, &err)
                               ? step_run(session, chunk, changed)
                               : result_new(session->arena, RESULT_FAILED, "%s", err.text);

    result_set_duration(result, clock_steady() - start);
    map_set(result, "__parallel__", value_bool(true));
    _exit(write_all(fd, msgpack_pack(session->arena, result)) ? EXIT_SUCCESS : EXIT_FAILURE);
}

struct parallel *parallel_start(struct session *session, const struct chunk *chunk,
                                const struct value *changed, struct error *err)
{
    struct parallel *parallel = arena_alloc(session->arena, sizeof *parallel);

    parallel->fd = memfd_create("result", MFD_CLOEXEC);
    if (parallel->fd == -1) {
        error_format_errno(err, "cannot start a parallel state");
        return NULL;
    }
    parallel->pid = child_fork(CHILD_DIES_WITH_PARENT, &parallel->fd, 1, err);
    if (parallel->pid == 0)
        be_child(session, chunk, changed, parallel->fd);
    parallel->pidfd = parallel->pid == -1 ? -1 : pidfd_open(parallel->pid, 0);
    if (parallel->pidfd != -1)
        return parallel;
    if (parallel->pid != -1) {
        error_format_errno(err, "cannot watch a parallel state");
        kill(parallel->pid, SIGKILL);
        process_reap_killed(parallel->pid);
    }
    close(parallel->fd);
    return NULL;
}

size_t parallel_first_ended(struct chunks running, bool waits)
{
    struct pollfd *ends = xcalloc(running.count, sizeof *ends);
    size_t first = 0;

    for (size_t i = 0; i < running.count; i++)
        ends[i] = (struct pollfd){running.items[i]->parallel->pidfd, POLLIN};

    bool polled = TEMP_FAILURE_RETRY(poll(ends, running.count, waits ? -1 : 0)) != -1;

    while (polled && first < running.count && !ends[first].revents)
        first++;
    free(ends);
    return first;
}

struct value *parallel_finish(struct session *session, const struct parallel *parallel)
{
    struct buffer packed = {0};
    struct error err;
    int status = 0;

    TEMP_FAILURE_RETRY(waitpid(parallel->pid, &status, 0));

    bool has_result = status == 0 && lseek(parallel->fd, 0, SEEK_SET) == 0 && read_all(parallel->fd, &packed);
    struct value *result = has_result ? msgpack_unpack(session->arena, buffer_bytes(&packed), &err) : NULL;

    buffer_free(&packed);
    close(parallel->fd);
    close(parallel->pidfd);
    session->host.run.cache = value_map(session->arena);
    if (result)
        return result;
    result = result_new(session->arena, RESULT_FAILED, "The state's process gave no result: it %s",
                        child_describe_end(status));
    result_set_duration(result, 0);
    return result;
}
