/* The listening end of IPC: it owns a connection for each caller. */
#include "transport/ipc/ipc.h"

#include <stdlib.h>
#include <unistd.h>

#include "common/base/log.h"
#include "transport/io/listener.h"
#include "transport/io/socket.h"

struct caller {
    LIST_ENTRY(caller) link;
    struct ipc *ipc;
};

struct ipc_server {
    struct listener listener;
    const struct ipc_service *service;
    void *owner;
    LIST_HEAD(, caller) callers;
};

static void caller_free(struct caller *caller)
{
    LIST_REMOVE(caller, link);
    ipc_free(caller->ipc);
    free(caller);
}

static void on_gone(void *context)
{
    caller_free(context);
}

static void on_accepted(void *owner, int fd)
{
    struct ipc_server *server = owner;

    if (!socket_peer_is_trusted(fd)) {
        log_warning("Refused a local connection from another user");
        close(fd);
        return;
    }

    struct caller *caller = xcalloc(1, sizeof *caller);

    caller->ipc = ipc_new(server->listener.loop, fd, server->service, server->owner);
    ipc_when_gone(caller->ipc, on_gone, caller);
    LIST_INSERT_HEAD(&server->callers, caller, link);
}

struct ipc_server *ipc_server_new(struct ev_loop *loop, int fd, const struct ipc_service *service,
                                  void *owner)
{
    static const struct listener_events events = {on_accepted};
    struct ipc_server *server = xcalloc(1, sizeof *server);

    server->service = service;
    server->owner = owner;
    listener_start(&server->listener, loop, fd, &events, server);
    return server;
}

void ipc_server_free(struct ipc_server *server)
{
    struct caller *caller;
    struct caller *next;

    if (!server)
        return;
    listener_stop(&server->listener);
    LIST_FOREACH_SAFE(caller, &server->callers, link, next)
        caller_free(caller);
    free(server);
}
