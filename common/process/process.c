#include "common/process/process.h"

#include <bsd/unistd.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <termios.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/process/proc.h"
#include "common/process/user.h"

#define SYSTEM_PATH "/sbin:/bin:/usr/sbin:/usr/bin:/usr/local/sbin:/usr/local/bin"

enum {
    REPORT_FD = 3, /* in the child: carries the reason if it cannot reach exec */
    CHILD_FDS,
    READ_SIZE = 1 << 16,
    LONGEST_POLL_MS = 3600 * 1000,
    FIRST_PAUSE_MICROS = 50,
    LONGEST_PAUSE_MICROS = 50000,
    KILLED_SECONDS = 2,
    EXIT_NOT_RUN = 127,
    TERMINAL_ROWS = 24,
    TERMINAL_COLUMNS = 80,
};

struct launch {
    const struct process_spec *spec;
    const char *program;
    bool detached;
    int fds[CHILD_FDS]; /* what becomes the child's descriptors 0 to 3 */
};

static bool is_program(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

const char *process_which(struct arena *arena, const char *name, const char *search_path)
{
    if (strchr(name, '/'))
        return is_program(name) ? name : NULL;

    char *rest = arena_printf(arena, "%s:" SYSTEM_PATH, search_path ? search_path : "");

    for (const char *dir = strsep(&rest, ":"); dir; dir = strsep(&rest, ":")) {
        const char *path = path_join(arena, dir, name);

        if (*dir && is_program(path))
            return path;
    }
    return NULL;
}

static char *const *environment_of(const struct process_spec *spec)
{
    return spec->env ? (char *const *)spec->env : environ;
}

static const char *find_program(struct arena *arena, const struct process_spec *spec)
{
    const char *search_path = NULL;

    if (strchr(spec->argv[0], '/')) /* if relative, then to the child's directory */
        return spec->argv[0];
    for (char *const *variable = environment_of(spec); *variable; variable++) {
        if (bytes_starts_with(bytes_of(*variable), BYTES("PATH=")))
            search_path = *variable + strlen("PATH=");
    }
    return process_which(arena, spec->argv[0], search_path);
}

static void reset_signals(void)
{
    sigset_t none;

    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static bool take_descriptors(const struct launch *launch, struct error *err)
{
    for (int fd = 0; fd < CHILD_FDS; fd++) {
        if (dup2(launch->fds[fd], fd) == -1 || fcntl(fd, F_SETFD, fd == REPORT_FD ? FD_CLOEXEC : 0) == -1)
            return error_errno(err, "cannot pass on descriptor %d", fd);
    }
    closefrom(CHILD_FDS);
    return true;
}

static bool prepare_child(const struct launch *launch, struct error *err)
{
    const struct process_spec *spec = launch->spec;

    if (!take_descriptors(launch, err))
        return false;
    /* First, as in Salt and under sudo: the user need not be able to reach the directory by its path. */
    if (spec->cwd && chdir(spec->cwd) == -1)
        return error_errno(err, "cannot enter %s", spec->cwd);
    if (spec->user && !user_become_in_group(spec->user, spec->group, err))
        return false;
    if (spec->sets_umask)
        umask(spec->umask);
    if (launch->detached) {
        setsid();
    } else if (spec->on_terminal) {
        /* When this process ends, the terminal hangs up on it. */
        if (setsid() == -1 || ioctl(STDOUT_FILENO, TIOCSCTTY, 0) == -1)
            return error_errno(err, "cannot take a terminal");
    } else if (spec->timeout > 0) {
        /* A group can be killed whole. It misses Ctrl-C, so it must not outlive whoever keeps its time. */
        setpgid(0, 0);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    }
    reset_signals();
    return true;
}

/* May run in the parent's memory, so it writes to nothing but its own frame. */
static _Noreturn __attribute__((noinline)) void be_child(const struct launch *launch)
{
    struct error err;

    if (prepare_child(launch, &err)) {
        execvpe(launch->program, (char *const *)launch->spec->argv, environment_of(launch->spec));
        error_format_errno(&err, "cannot run %s", launch->program);
    }
    write_all(REPORT_FD, bytes_of(err.text));
    _exit(EXIT_NOT_RUN);
}

/* vfork copies no page tables, but looking a user up allocates, so that takes a real fork. */
static pid_t fork_child(const struct launch *launch)
{
    sigset_t all;
    sigset_t before;

    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);

    /* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork) */
    pid_t pid = launch->spec->user ? fork() : vfork();

    if (pid == 0)
        be_child(launch);
    /* NOLINTEND(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork) */
    sigprocmask(SIG_SETMASK, &before, NULL);
    return pid;
}

static void close_open(int fd)
{
    if (fd != -1)
        close(fd);
}

/* A file rather than a pipe, so that nothing waits for a program that does not read. */
static int open_input(struct bytes input)
{
    if (!input.len)
        return open("/dev/null", O_RDONLY | O_CLOEXEC);

    int fd = memfd_create("stdin", MFD_CLOEXEC);

    if (fd != -1 && write_all(fd, input) && lseek(fd, 0, SEEK_SET) == 0)
        return fd;
    close_open(fd);
    return -1;
}

static int reap(pid_t pid, int *status, int flags)
{
    return TEMP_FAILURE_RETRY(waitpid(pid, status, flags));
}

static bool reached_exec(pid_t pid, int report_fd, struct error *err)
{
    char reason[sizeof err->text];
    ssize_t size = TEMP_FAILURE_RETRY(read(report_fd, reason, sizeof reason));

    if (size <= 0)
        return true;
    reap(pid, NULL, 0);
    return error_set(err, "%.*s", (int)size, reason);
}

static bool spawn(struct arena *arena, struct launch *launch, pid_t *pid, struct error *err)
{
    const char *name = launch->spec->argv[0];
    int report[2] = {-1, -1};

    launch->program = find_program(arena, launch->spec);
    if (!launch->program) {
        errno = ENOENT;
        return error_errno(err, "cannot run %s", name);
    }
    launch->fds[STDIN_FILENO] = launch->spec->on_terminal && !launch->spec->input.len
                                    ? fcntl(launch->fds[STDOUT_FILENO], F_DUPFD_CLOEXEC, 0)
                                    : open_input(launch->spec->input);

    bool ok = launch->fds[STDIN_FILENO] != -1 && pipe2(report, O_CLOEXEC) == 0;

    launch->fds[REPORT_FD] = report[1];
    *pid = ok ? fork_child(launch) : -1;
    ok = *pid != -1 || error_errno(err, "cannot start %s", name);
    close_open(launch->fds[STDIN_FILENO]);
    close_open(report[1]);
    ok = ok && reached_exec(*pid, report[0], err);
    close_open(report[0]);
    return ok;
}

bool process_start(struct arena *arena, const struct process_spec *spec, pid_t *pid, struct error *err)
{
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    struct launch launch = {spec, .detached = true, .fds = {-1, nowhere, nowhere}};

    if (nowhere == -1)
        return error_errno(err, "cannot open /dev/null");

    bool ok = spawn(arena, &launch, pid, err);

    close(nowhere);
    return ok;
}

static void read_ready(const struct process_spec *spec, struct pollfd *stream, struct buffer *into)
{
    char *room = buffer_reserve(into, READ_SIZE);
    ssize_t size = TEMP_FAILURE_RETRY(read(stream->fd, room, READ_SIZE));

    if (size <= 0) {
        stream->fd = -1;
        return;
    }
    into->len += (size_t)size;
    if (spec->watch)
        spec->watch(spec->argument, (struct bytes){room, (size_t)size});
}

static bool overflowed(const struct buffer output[2])
{
    return output[0].len + output[1].len > PROCESS_MAX_OUTPUT;
}

/* Whether both streams ended, in time and within the limit. */
static bool drain(const struct process_spec *spec, int out_fd, int err_fd, struct buffer output[2],
                  double deadline)
{
    struct pollfd streams[2] = {{out_fd, POLLIN}, {err_fd, POLLIN}};

    while (streams[0].fd != -1 || streams[1].fd != -1) {
        double left_ms = ceil((deadline - clock_steady()) * 1000);

        if (left_ms <= 0 || overflowed(output))
            return false;
        if (poll(streams, 2, (int)fmin(left_ms, LONGEST_POLL_MS)) <= 0)
            continue;
        for (size_t i = 0; i < 2; i++) {
            if (streams[i].revents)
                read_ready(spec, &streams[i], &output[i]);
        }
    }
    return true;
}

/* Its streams have ended, so it nearly always has too; but a program may close them and go on. */
static bool reap_by(pid_t pid, int *status, double deadline)
{
    useconds_t pause = FIRST_PAUSE_MICROS;

    while (reap(pid, status, isinf(deadline) ? 0 : WNOHANG) == 0) {
        if (clock_steady() > deadline)
            return false;
        usleep(pause);
        pause = pause < LONGEST_PAUSE_MICROS ? pause * 2 : pause;
    }
    return true;
}

int process_reap_killed(pid_t pid)
{
    int status = W_EXITCODE(0, SIGKILL);

    reap_by(pid, &status, clock_steady() + KILLED_SECONDS);
    return status;
}

static bool follow(struct arena *arena, const struct process_spec *spec, int out_fd, int err_fd,
                   struct process_result *result, struct error *err)
{
    double deadline = spec->timeout > 0 ? clock_steady() + spec->timeout : INFINITY;
    struct buffer output[2] = {0};
    int status = W_EXITCODE(EXIT_NOT_RUN, 0);

    if (!drain(spec, out_fd, err_fd, output, deadline) || !reap_by(result->pid, &status, deadline)) {
        proc_signal_tree(result->pid, SIGKILL);
        status = process_reap_killed(result->pid);
        result->timed_out = true;
    }
    if (overflowed(output)) {
        buffer_free(&output[0]);
        buffer_free(&output[1]);
        return error_set(err, "%s was stopped after more than %d MiB of output", spec->argv[0],
                         PROCESS_MAX_OUTPUT >> 20);
    }
    result->status = WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
    result->out = buffer_finish(&output[0], arena);
    result->err = buffer_finish(&output[1], arena);
    return true;
}

const char *const *process_argv(struct arena *arena, const struct value *words)
{
    const char **argv = arena_array(arena, words->count + 1, sizeof *argv);

    for (size_t i = 0; i < words->count; i++)
        argv[i] = value_content(words->items[i]).data;
    return argv;
}

/* Like a pipe's ends. Lines end as they were written, and whoever asks a question gets the end of input. */
static bool open_terminal(int ends[2])
{
    struct termios settings;

    ends[0] = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (ends[0] == -1 || unlockpt(ends[0]) == -1)
        return false;
    ends[1] = ioctl(ends[0], TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (ends[1] == -1 || tcgetattr(ends[1], &settings) == -1)
        return false;
    settings.c_oflag &= ~(tcflag_t)OPOST;
    return tcsetattr(ends[1], TCSANOW, &settings) == 0 &&
           ioctl(ends[1], TIOCSWINSZ, &(struct winsize){TERMINAL_ROWS, TERMINAL_COLUMNS}) == 0 &&
           write(ends[0], &settings.c_cc[VEOF], 1) == 1;
}

static bool open_output(const struct process_spec *spec, int ends[2])
{
    return spec->on_terminal ? open_terminal(ends) : pipe2(ends, O_CLOEXEC) == 0;
}

bool process_run(struct arena *arena, const struct process_spec *spec, struct process_result *result,
                 struct error *err)
{
    int out[2] = {-1, -1};
    int errors[2] = {-1, -1};
    bool ok = (open_output(spec, out) && (spec->merge_output || open_output(spec, errors))) ||
              error_errno(err, "cannot start %s", spec->argv[0]);
    struct launch launch = {spec, .fds = {-1, out[1], spec->merge_output ? out[1] : errors[1]}};

    *result = (struct process_result){0};
    ok = ok && spawn(arena, &launch, &result->pid, err);
    close_open(out[1]);
    close_open(errors[1]);
    ok = ok && follow(arena, spec, out[0], errors[0], result, err);
    close_open(out[0]);
    close_open(errors[0]);
    return ok;
}

bool process_output(struct arena *arena, const struct process_spec *spec, struct bytes *out,
                    struct error *err)
{
    struct process_result result;

    if (!process_run(arena, spec, &result, err))
        return false;
    if (result.timed_out)
        return error_set(err, "%s took more than %g seconds", spec->argv[0], spec->timeout);

    struct bytes said = bytes_trim(spec->merge_output ? result.out : result.err);

    if (result.status != 0)
        return error_set(err, "%s ended with status %d%s%.*s", spec->argv[0], result.status,
                         said.len ? ": " : "", BYTES_ARGS(said));
    *out = result.out;
    return true;
}

void process_forbid_core_dump(void)
{
    prctl(PR_SET_DUMPABLE, 0);
}
