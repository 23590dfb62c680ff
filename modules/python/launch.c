#include "modules/python/launch.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/log.h"
#include "common/process/process.h"
#include "modules/python/module_dirs.h"
#include "transport/io/child.h"
#include "transport/io/reaper.h"

enum {
    CHANNEL_FD = 3,
    GRACE_SECONDS = 1,
};

/* Beside the directory of the programs, so that a build and an installation each use their own. */
static const char *host_dir(struct arena *arena, struct error *err)
{
    char program[PATH_MAX] = "";

    if (readlink("/proc/self/exe", program, sizeof program - 1) == -1) {
        error_format_errno(err, "cannot tell where Brine is installed");
        return NULL;
    }

    const char *dir = path_join(arena, path_parent(arena, path_parent(arena, program)), "lib/brine/python");

    if (dir_exists(dir))
        return dir;
    error_format(err, "Brine's Python files are not in %s", dir);
    return NULL;
}

static _Noreturn void be_python(const char *python, const char *dir, int channel)
{
    setpgid(0, 0);
    if (dup2(channel, CHANNEL_FD) != -1 && fcntl(CHANNEL_FD, F_SETFD, 0) != -1)
        execl(python, python, "-B", dir, (char *)NULL);
    perror(python);
    _exit(EXIT_FAILURE);
}

static int start(const char *python, const char *dir, pid_t *pid, struct error *err)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) == -1) {
        error_format_errno(err, "cannot start Python");
        return -1;
    }
    *pid = child_fork(CHILD_DIES_WITH_PARENT, &ends[1], 1, err);
    if (*pid == 0)
        be_python(python, dir, ends[1]);
    close(ends[1]);
    if (*pid != -1)
        return ends[0];
    close(ends[0]);
    return -1;
}

int python_launch(const struct config *config, pid_t *pid, struct error *err)
{
    struct arena *arena = arena_new();
    const char *name = config->python_executable ? config->python_executable : "";
    const char *python = process_which(arena, name, getenv("PATH"));
    const char *dir = python ? host_dir(arena, err) : NULL;
    int fd = dir ? start(python, dir, pid, err) : -1;

    if (!python)
        error_format(err, "it needs Python, and there is no program '%s' (python_executable)", name);
    arena_free(arena);
    return fd;
}

const char *python_kill(pid_t pid)
{
    child_kill(pid);
    return child_describe_end(process_reap_killed(pid));
}

void python_terminate(struct ev_loop *loop, pid_t pid)
{
    if (ev_depth(loop) > 0) {
        reaper_terminate(loop, pid, GRACE_SECONDS);
        return;
    }

    struct pollfd end = {pidfd_open(pid, 0), POLLIN};

    if (end.fd != -1) {
        kill(pid, SIGTERM);
        poll(&end, 1, GRACE_SECONDS * 1000);
        close(end.fd);
    }
    python_kill(pid);
}

struct value *python_values(struct arena *arena, const struct value *values)
{
    struct value *body = value_map(arena);

    map_set(body, "values", values ? values : value_map(arena));
    return body;
}

struct value *python_configuration(struct arena *arena, const struct config *config)
{
    struct value *body = value_map(arena);
    struct value *dirs = value_map(arena);

    for (enum custom_kind kind = 0; kind < CUSTOM_KIND_COUNT; kind++)
        map_set(dirs, module_kinds[kind].name, module_dirs_of_kind(arena, config, kind));
    map_set(body, "values", config->values);
    map_set(body, "new_dirs", dirs);
    map_set_text(body, "log_level",
                 log_wanted(LEVEL_DEBUG)  ? "debug"
                 : log_wanted(LEVEL_INFO) ? "info"
                                          : "warning");
    return body;
}
