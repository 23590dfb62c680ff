/* The listening end of IPC: it owns a connection for each caller. */
#include "transport/ipc/ipc.h"

#include <stdlib.h>
#include <unistd.h>

#include "common/base/log.h"
#include "transport/io/listener.h"
#include "transport/io/socket.h"

struct ipc_client {
    LIST_ENTRY(ipc_client) link;
    struct ipc *ipc;
};

struct ipc_server {
    struct listener listener;
    const struct ipc_service *service;
    void *owner;
    bool (*make_room)(void *context); /* or NULL */
    void *room_context;
    LIST_HEAD(, ipc_client) clients;
};

static void client_free(struct ipc_client *client)
{
    LIST_REMOVE(client, link);
    ipc_free(client->ipc);
    free(client);
}

static void on_gone(void *context)
{
    client_free(context);
}

static void on_accepted(void *owner, int fd)
{
    struct ipc_server *server = owner;

    if (!socket_peer_is_trusted(fd)) {
        log_warning("Refused a local connection from another user");
        close(fd);
        return;
    }

    struct ipc_client *client = xcalloc(1, sizeof *client);

    client->ipc = ipc_new(server->listener.loop, fd, server->service, server->owner);
    ipc_when_gone(client->ipc, on_gone, client);
    LIST_INSERT_HEAD(&server->clients, client, link);
}

static bool on_full(void *owner)
{
    struct ipc_server *server = owner;

    return server->make_room && server->make_room(server->room_context);
}

struct ipc_server *ipc_server_new(struct ev_loop *loop, int fd, const struct ipc_service *service,
                                  void *owner)
{
    static const struct listener_events events = {on_accepted, on_full};
    struct ipc_server *server = xcalloc(1, sizeof *server);

    server->service = service;
    server->owner = owner;
    listener_start(&server->listener, loop, fd, &events, server);
    return server;
}

void ipc_server_when_full(struct ipc_server *server, bool (*make_room)(void *context), void *context)
{
    server->make_room = make_room;
    server->room_context = context;
}

void ipc_server_free(struct ipc_server *server)
{
    struct ipc_client *client;
    struct ipc_client *next;

    if (!server)
        return;
    listener_stop(&server->listener);
    LIST_FOREACH_SAFE(client, &server->clients, link, next)
        client_free(client);
    free(server);
}
