/* Making sockets. All are non-blocking and close on exec; -1 is failure. */
#pragma once

#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "common/config/config.h"

enum {
    ADDRESS_TEXT_SIZE = INET6_ADDRSTRLEN,
};

/* Only the owner can connect. A socket left by a dead process is replaced; one in use is an error. */
int socket_listen_unix(const char *path, struct error *err);
int socket_connect_unix(const char *path, struct error *err);
uid_t socket_peer_user(int fd);
/* Whether the other end runs as this user or as root. */
bool socket_peer_is_trusted(int fd);

/* Claims the port. Connections are refused until socket_listen. */
int socket_bind_tcp(const char *host, int port, struct error *err);
bool socket_listen(int fd, struct error *err);

/* Where a connection comes from. Each part may be left out. */
struct socket_source {
    const char *address;
    const char *interface; /* whose address to use, if none is given */
    int port;
};

/* Starts to connect to a numeric address; the outcome shows on the first read or write. */
int socket_connect_tcp(const char *address, int port, const struct socket_source *source, struct error *err);

/* No delay, the tcp_keepalive options, and an end to a connection whose data goes unacknowledged. */
void socket_tune(int fd, const struct config *config);
/* The other end's address. An IPv4 peer of an IPv6 socket is written as IPv4. */
void socket_peer_address(int fd, char address[ADDRESS_TEXT_SIZE]);

/* Blocks for up to `timeout` seconds a step. Over UDP, only an answer shows that something is there. */
bool socket_answers(const struct addrinfo *address, double timeout);
