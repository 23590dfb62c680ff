#include "transport/io/listener.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "common/base/log.h"

enum {
    ACCEPTS_PER_TURN = 128,
};

static const double REST_SECONDS = 1;

/* accept() reports a lack of descriptors even when no one is waiting. */
static bool someone_waits(const struct listener *listener)
{
    return poll(&(struct pollfd){listener->watcher.fd, POLLIN}, 1, 0) == 1;
}

static void rest(struct listener *listener, int code)
{
    log_error("Cannot accept a connection: %s", strerror(code));
    ev_io_stop(listener->loop, &listener->watcher);
    ev_timer_set(&listener->rest, REST_SECONDS, 0);
    ev_timer_start(listener->loop, &listener->rest);
}

void listener_accept_now(struct listener *listener)
{
    for (int i = 0; i < ACCEPTS_PER_TURN && ev_is_active(&listener->watcher); i++) {
        int fd = accept4(listener->watcher.fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        int code = errno;

        if (fd != -1)
            listener->events->accepted(listener->owner, fd);
        else if (code == EINVAL) /* the supervisor has closed the port */
            listener_stop(listener);
        else if ((code != EMFILE && code != ENFILE && code != ENOMEM && code != ENOBUFS) ||
                 !someone_waits(listener))
            return;
        else if (!listener->events->make_room || !listener->events->make_room(listener->owner))
            rest(listener, code);
    }
}

static void on_waiting(struct ev_loop *loop UNUSED, ev_io *watcher, int events UNUSED)
{
    listener_accept_now(watcher->data);
}

static void on_rested(struct ev_loop *loop, ev_timer *timer, int events UNUSED)
{
    struct listener *listener = timer->data;

    ev_io_start(loop, &listener->watcher);
}

void listener_start(struct listener *listener, struct ev_loop *loop, int fd,
                    const struct listener_events *events, void *owner)
{
    *listener = (struct listener){.loop = loop, .events = events, .owner = owner};
    ev_io_init(&listener->watcher, on_waiting, fd, EV_READ);
    ev_init(&listener->rest, on_rested);
    listener->watcher.data = listener;
    listener->rest.data = listener;
    ev_io_start(loop, &listener->watcher);
}

void listener_stop(struct listener *listener)
{
    ev_io_stop(listener->loop, &listener->watcher);
    ev_timer_stop(listener->loop, &listener->rest);
}
