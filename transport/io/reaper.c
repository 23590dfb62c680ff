#include "transport/io/reaper.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "common/base/clock.h"
#include "transport/io/child.h"
#include "transport/io/timer.h"

/* A reaper polls, since not every loop sees SIGCHLD, and a pidfd may be one descriptor too many. */
static const double FIRST_PAUSE = 0.001;
static const double LONGEST_PAUSE = 0.25;

struct reaper {
    pid_t pid;
    struct timer next_look;
    double pause;
    double kill_at; /* on the steady clock, or 0 */
    reaper_done *done;
    void *context;
};

/* The child is left a zombie, so that no other process can have its group's number yet. */
static bool has_ended(pid_t pid)
{
    siginfo_t ended = {0};

    return waitid(P_PID, (id_t)pid, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && ended.si_pid;
}

static void look(void *owner)
{
    struct reaper *reaper = owner;
    int status = 0;

    if (reaper->kill_at && (has_ended(reaper->pid) || clock_steady() >= reaper->kill_at)) {
        child_kill(reaper->pid);
        reaper->kill_at = 0;
    }
    if (reaper->kill_at || waitpid(reaper->pid, &status, WNOHANG) == 0) {
        reaper->pause = fmin(reaper->pause * 2, LONGEST_PAUSE);
        timer_after(&reaper->next_look, reaper->pause);
        return;
    }
    if (reaper->done)
        reaper->done(reaper->context, status);
    free(reaper);
}

struct reaper *reaper_start(struct ev_loop *loop, pid_t pid, reaper_done *done, void *context)
{
    struct reaper *reaper = xmalloc(sizeof *reaper);

    *reaper = (struct reaper){.pid = pid, .pause = FIRST_PAUSE, .done = done, .context = context};
    timer_init(&reaper->next_look, loop, look, reaper);
    timer_after(&reaper->next_look, reaper->pause);
    return reaper;
}

void reaper_detach(struct reaper *reaper)
{
    reaper->done = NULL;
}

void reaper_terminate(struct ev_loop *loop, pid_t pid, double grace)
{
    kill(pid, SIGTERM);
    reaper_start(loop, pid, NULL, NULL)->kill_at = clock_steady() + grace;
}
