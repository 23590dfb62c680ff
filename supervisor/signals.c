#include "supervisor/signals.h"

#include <sys/signalfd.h>
#include <unistd.h>

static sigset_t handled(void)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGHUP);
    sigaddset(&set, SIGCHLD);
    return set;
}

void signals_block(void)
{
    sigset_t set = handled();

    sigprocmask(SIG_BLOCK, &set, NULL);
    signal(SIGCHLD, SIG_DFL); /* inherited as ignored, it would make children vanish unreported */
    signal(SIGPIPE, SIG_IGN);
}

static void on_signal(struct ev_loop *loop UNUSED, ev_io *watcher, int events UNUSED)
{
    struct signals *signals = watcher->data;
    struct signalfd_siginfo caught;

    while (read(watcher->fd, &caught, sizeof caught) == sizeof caught)
        signals->caught(signals->owner, (int)caught.ssi_signo);
}

bool signals_start(struct signals *signals, struct ev_loop *loop, void (*caught)(void *owner, int number),
                   void *owner, struct error *err)
{
    sigset_t set = handled();
    int fd = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);

    if (fd == -1)
        return error_errno(err, "cannot watch for signals");
    *signals = (struct signals){.caught = caught, .owner = owner};
    ev_io_init(&signals->watcher, on_signal, fd, EV_READ);
    ev_set_priority(&signals->watcher, -1); /* a child's last words are read before its end */
    signals->watcher.data = signals;
    ev_io_start(loop, &signals->watcher);
    return true;
}
