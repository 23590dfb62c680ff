#include "transport/io/socket.h"

#include <arpa/inet.h>
#include <bsd/string.h>
#include <errno.h>
#include <ifaddrs.h>
#include <limits.h>
#include <math.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/process/proc.h"

enum {
    BACKLOG = 65535, /* the kernel cuts it to somaxconn */
};

static int new_socket(int family)
{
    return socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static int abandon(int fd)
{
    if (fd != -1)
        close(fd);
    return -1;
}

static void set_option(int fd, int level, int name, int setting)
{
    setsockopt(fd, level, name, &setting, sizeof setting);
}

static bool unix_address(struct sockaddr_un *address, const char *path, struct error *err)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    if (strlcpy(address->sun_path, path, sizeof address->sun_path) < sizeof address->sun_path)
        return true;
    return error_set(err, "%s is longer than the %zu bytes that a socket's path may have: shorten sock_dir",
                     path, sizeof address->sun_path - 1);
}

int socket_connect_unix(const char *path, struct error *err)
{
    struct sockaddr_un address;

    if (!unix_address(&address, path, err))
        return -1;

    int fd = new_socket(AF_UNIX);

    if (fd != -1 && connect(fd, (struct sockaddr *)&address, sizeof address) == 0)
        return fd;
    error_errno(err, "cannot connect to %s", path);
    return abandon(fd);
}

static struct ucred peer_credentials(int fd)
{
    struct ucred peer = {.uid = (uid_t)-1};
    socklen_t len = sizeof peer;

    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &len);
    return peer;
}

uid_t socket_peer_user(int fd)
{
    return peer_credentials(fd).uid;
}

bool socket_peer_is_trusted(int fd)
{
    uid_t uid = socket_peer_user(fd);

    return uid == 0 || uid == geteuid();
}

/* A job may still hold a socket that its dead daemon made, so it is the maker that counts. */
static bool check_unused(const char *path, struct error *err)
{
    int fd = socket_connect_unix(path, err);
    if (fd == -1)
        return true;

    pid_t maker = peer_credentials(fd).pid;
    struct arena *arena = arena_new();
    bool has_ended = !proc_start_time(arena, maker);

    arena_free(arena);
    close(fd);
    if (has_ended)
        return true;
    error_format(err, "%s is already in use by process %d", path, maker);
    err->code = EADDRINUSE;
    return false;
}

int socket_listen_unix(const char *path, struct error *err)
{
    struct sockaddr_un address;

    if (!unix_address(&address, path, err) || !check_unused(path, err))
        return -1;
    unlink(path);

    int fd = new_socket(AF_UNIX);
    mode_t usual = umask(0177);
    bool ok =
        fd != -1 && bind(fd, (struct sockaddr *)&address, sizeof address) == 0 && listen(fd, BACKLOG) == 0;

    umask(usual);
    if (ok)
        return fd;
    error_errno(err, "cannot listen on %s", path);
    return abandon(fd);
}

static struct addrinfo *look_up(const char *host, int port, int flags, struct error *err)
{
    struct addrinfo hints = {.ai_flags = flags | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found = NULL;
    char service[16];

    snprintf(service, sizeof service, "%d", port);

    int status = getaddrinfo(host, service, &hints, &found);
    if (status == 0)
        return found;
    error_set(err, "cannot use the address %s: %s", host, gai_strerror(status));
    return NULL;
}

static bool bind_to(int fd, const struct addrinfo *address)
{
    set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    if (address->ai_family == AF_INET6)
        set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    return bind(fd, address->ai_addr, address->ai_addrlen) == 0;
}

int socket_bind_tcp(const char *host, int port, struct error *err)
{
    struct addrinfo *address = look_up(host, port, AI_PASSIVE, err);
    if (!address)
        return -1;

    int fd = new_socket(address->ai_family);

    if (fd == -1 || !bind_to(fd, address)) {
        error_errno(err, "cannot use port %d on %s", port, host);
        fd = abandon(fd);
    }
    freeaddrinfo(address);
    return fd;
}

bool socket_listen(int fd, struct error *err)
{
    return listen(fd, BACKLOG) == 0 || error_errno(err, "cannot listen");
}

static bool interface_address(const char *interface, int family, char address[NI_MAXHOST], struct error *err)
{
    struct ifaddrs *all = NULL;
    bool found = false;

    if (getifaddrs(&all) == -1)
        return error_errno(err, "cannot list the network interfaces");
    for (const struct ifaddrs *each = all; each && !found; each = each->ifa_next)
        found = each->ifa_addr && each->ifa_addr->sa_family == family &&
                strcmp(each->ifa_name, interface) == 0 &&
                getnameinfo(each->ifa_addr, sizeof(struct sockaddr_in6), address, NI_MAXHOST, NULL, 0,
                            NI_NUMERICHOST) == 0;
    freeifaddrs(all);
    return found || error_set(err, "the source interface %s has no address to connect from", interface);
}

static bool bind_source(int fd, int family, const struct socket_source *source, struct error *err)
{
    char from[NI_MAXHOST];

    if (!source->address && !source->interface && !source->port)
        return true;
    strlcpy(from, family == AF_INET6 ? "::" : "0.0.0.0", sizeof from);
    if (source->address)
        strlcpy(from, source->address, sizeof from);
    else if (source->interface && !interface_address(source->interface, family, from, err))
        return false;

    struct addrinfo *local = look_up(from, source->port, AI_NUMERICHOST, err);
    if (!local)
        return false;

    bool ok = bind_to(fd, local) || error_errno(err, "cannot connect from %s, port %d", from, source->port);

    freeaddrinfo(local);
    return ok;
}

int socket_connect_tcp(const char *address, int port, const struct socket_source *source, struct error *err)
{
    struct addrinfo *peer = look_up(address, port, AI_NUMERICHOST, err);
    if (!peer)
        return -1;

    int fd = new_socket(peer->ai_family);
    bool ok = (fd != -1 || error_errno(err, "cannot make a socket")) &&
              bind_source(fd, peer->ai_family, source, err);

    if (ok && connect(fd, peer->ai_addr, peer->ai_addrlen) == -1 && errno != EINPROGRESS)
        ok = error_errno(err, "cannot connect to %s, port %d", address, port);
    freeaddrinfo(peer);
    return ok ? fd : abandon(fd);
}

static void set_if_positive(int fd, int name, double setting)
{
    if (setting >= 1)
        set_option(fd, IPPROTO_TCP, name, (int)fmin(setting, INT_MAX));
}

void socket_tune(int fd, const struct config *config)
{
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    /* A heartbeat goes out within one interval, so this makes three in all. */
    set_if_positive(fd, TCP_USER_TIMEOUT, 2 * 1000 * config->heartbeat_interval);
    if (!config->tcp_keepalive)
        return;
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_if_positive(fd, TCP_KEEPIDLE, (double)config->tcp_keepalive_idle);
    set_if_positive(fd, TCP_KEEPCNT, (double)config->tcp_keepalive_cnt);
    set_if_positive(fd, TCP_KEEPINTVL, (double)config->tcp_keepalive_intvl);
}

void socket_peer_address(int fd, char address[ADDRESS_TEXT_SIZE])
{
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } peer = {0};
    socklen_t len = sizeof peer;

    if (getpeername(fd, &peer.any, &len) == -1)
        strlcpy(address, "unknown", ADDRESS_TEXT_SIZE);
    else if (peer.any.sa_family != AF_INET6)
        inet_ntop(AF_INET, &peer.v4.sin_addr, address, ADDRESS_TEXT_SIZE);
    else if (IN6_IS_ADDR_V4MAPPED(&peer.v6.sin6_addr))
        inet_ntop(AF_INET, &peer.v6.sin6_addr.s6_addr[12], address, ADDRESS_TEXT_SIZE);
    else
        inet_ntop(AF_INET6, &peer.v6.sin6_addr, address, ADDRESS_TEXT_SIZE);
}

bool socket_answers(const struct addrinfo *address, double timeout)
{
    struct timeval limit = {(time_t)timeout, (suseconds_t)((timeout - (double)(time_t)timeout) * 1e6)};
    int fd = socket(address->ai_family, address->ai_socktype | SOCK_CLOEXEC, 0);
    char byte = '\n';

    if (fd == -1)
        return false;

    bool reached =
        setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) == 0 &&
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) == 0 &&
        connect(fd, address->ai_addr, address->ai_addrlen) == 0 &&
        (address->ai_socktype == SOCK_STREAM || (send(fd, &byte, 1, 0) == 1 && recv(fd, &byte, 1, 0) != -1));

    close(fd);
    return reached;
}
