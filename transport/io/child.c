#include "transport/io/child.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static void close_all_but(const int *keep, size_t keep_count)
{
    int highest = STDERR_FILENO;

    for (size_t i = 0; i < keep_count; i++)
        highest = keep[i] > highest ? keep[i] : highest;
    for (int fd = STDERR_FILENO + 1; fd < highest; fd++) {
        bool kept = false;

        for (size_t i = 0; i < keep_count; i++)
            kept |= keep[i] == fd;
        if (!kept)
            close(fd);
    }
    closefrom(highest + 1);
}

pid_t child_fork(enum child_tie tie, const int *keep, size_t keep_count, struct error *err)
{
    pid_t parent = getpid();
    pid_t pid = fork();
    sigset_t none;

    if (pid == -1)
        error_errno(err, "cannot start a process");
    if (pid != 0)
        return pid;

    if (tie == CHILD_OUTLIVES_PARENT)
        setsid();
    else if (prctl(PR_SET_PDEATHSIG, SIGKILL) == -1 || getppid() != parent)
        _exit(EXIT_FAILURE);
    close_all_but(keep, keep_count);
    sigemptyset(&none);
    if (tie != CHILD_IS_WORKER)
        sigprocmask(SIG_SETMASK, &none, NULL);
    return 0;
}

void child_kill(pid_t pid)
{
    kill(-pid, SIGKILL);
    kill(pid, SIGKILL);
}

const char *child_describe_end(int wait_status)
{
    static char text[64];
    const char *signal_name = WIFSIGNALED(wait_status) ? sigabbrev_np(WTERMSIG(wait_status)) : NULL;

    if (signal_name)
        snprintf(text, sizeof text, "was killed by SIG%s", signal_name);
    else if (WIFSIGNALED(wait_status))
        snprintf(text, sizeof text, "was killed by signal %d", WTERMSIG(wait_status));
    else
        snprintf(text, sizeof text, "exited with status %d", WEXITSTATUS(wait_status));
    return text;
}
