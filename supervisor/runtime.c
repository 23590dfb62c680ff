#include "supervisor/runtime.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pwd.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/config/cluster.h"
#include "common/config/companion.h"
#include "common/config/identity.h"
#include "common/format/yaml.h"
#include "common/process/user.h"
#include "common/value/path.h"
#include "transport/io/socket.h"

enum {
    PORT_TIMEOUT = 5,
    LOCAL_SOCKET_SECONDS = 2,
    PORT_RETRY_MILLISECONDS = 5,
};

static const struct port {
    enum endpoint endpoint;
    const char *option; /* these two are paths into the options */
    const char *host_option;
} ports[] = {
    {ENDPOINT_RET_PORT, "ret_port", "interface"},
    {ENDPOINT_PUBLISH_PORT, "publish_port", "interface"},
    {ENDPOINT_POOL_PORT, "cluster_pool_port", "interface"},
    {ENDPOINT_API_PORT, "rest_cherrypy:port", "rest_cherrypy:host"},
};

/* The option has been checked, but may be quoted. */
static int port_number(const struct config *config, const struct port *port)
{
    const struct value *number = value_at_path(config->values, bytes_of(port->option), BYTES(":"));

    return (int)value_whole(
        value_is(number, VALUE_TEXT) ? yaml_plain_scalar(config->arena, number->text) : number, 0);
}

static const char *host_of(const struct config *config, const struct port *port)
{
    const char *host =
        value_content(value_at_path(config->values, bytes_of(port->host_option), BYTES(":"))).data;

    if (*host && strcmp(host, "0.0.0.0") != 0)
        return host;
    return value_truthy(config->ipv6) ? "::" : "0.0.0.0";
}

/* Never through a link, which that user could have left. */
static bool hand_over(const char *path, const struct passwd *user, struct error *err)
{
    return !user || geteuid() != 0 || lchown(path, user->pw_uid, user->pw_gid) == 0 ||
           error_errno(err, "cannot give %s to %s", path, user->pw_name);
}

static bool make_log(struct arena *arena, const struct config *config, const struct passwd *user,
                     struct error *err)
{
    const char *path = log_file_path(config->log_file);
    struct stat status;

    if (!path || strstr(path, "://"))
        return true;
    if (!dir_make(path_parent(arena, path), 0755, err))
        return false;

    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0640);

    if (fd != -1)
        close(fd);
    return lstat(path, &status) == -1 || !S_ISREG(status.st_mode) || hand_over(path, user, err);
}

static bool make_dirs(struct arena *arena, const struct config *config, struct error *err)
{
    const struct passwd *user = config->user ? getpwnam(config->user) : NULL;
    const char *private_dirs[] = {config->pki_dir, config_keys_dir(config), config->cachedir,
                                  config->sock_dir};

    if (config->user && !user)
        return error_set(err, "the user %s does not exist", config->user);
    for (size_t i = 0; i < COUNT_OF(private_dirs); i++) {
        if (!dir_make(private_dirs[i], 0700, err) || !hand_over(private_dirs[i], user, err))
            return false;
    }
    return make_log(arena, config, user, err) && dir_make(path_parent(arena, config->pidfile), 0755, err);
}

/* A record lock, since that tells who holds it and no child inherits it. */
static bool take_lock(struct runtime *runtime, struct arena *arena, struct error *err)
{
    const struct config *config = runtime->config;
    const char *role = daemon_name(config);
    const char *path = arena_printf(arena, "%s/%s.lock", config->sock_dir, role);
    struct flock whole = {.l_type = F_WRLCK};
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);

    if (fd == -1)
        return error_errno(err, "cannot create %s", path);
    if (fcntl(fd, F_SETLK, &whole) == 0) {
        runtime->lock = fd;
        return hand_over(path, config->user ? getpwnam(config->user) : NULL, err);
    }
    if ((errno == EAGAIN || errno == EACCES) && fcntl(fd, F_GETLK, &whole) == 0)
        error_set(err, "a %s is already running with the sock_dir %s, as process %d", role, config->sock_dir,
                  whole.l_pid);
    else
        error_errno(err, "cannot lock %s", path);
    close(fd);
    return false;
}

/*
 * The workers of a daemon that was killed take a moment to close thousands of connections, and its ports
 * last.
 */
static int bind_port(const char *host, int port, bool after_a_crash, struct error *err)
{
    double deadline = clock_steady() + (after_a_crash ? PORT_TIMEOUT : 0);
    int fd;

    while ((fd = socket_bind_tcp(host, port, err)) == -1 && err->code == EADDRINUSE &&
           clock_steady() < deadline)
        poll(NULL, 0, PORT_RETRY_MILLISECONDS);
    return fd;
}

static bool bind_ports(struct runtime *runtime, struct arena *arena, unsigned endpoints, struct error *err)
{
    const struct config *config = runtime->config;
    bool after_a_crash = file_exists(endpoint_path(arena, config, ENDPOINT_CONTROL));

    for (const struct port *port = ports; port < ports + COUNT_OF(ports); port++) {
        if (!(endpoints & ENDPOINT_BIT(port->endpoint)))
            continue;
        for (const struct port *earlier = ports; earlier < port; earlier++) {
            if ((endpoints & ENDPOINT_BIT(earlier->endpoint)) &&
                port_number(config, earlier) == port_number(config, port))
                return error_set(err, "%s and %s are both %d, and must differ", earlier->option, port->option,
                                 port_number(config, port));
        }
        runtime->sockets[port->endpoint] =
            bind_port(host_of(config, port), port_number(config, port), after_a_crash, err);
        if (runtime->sockets[port->endpoint] == -1)
            return false;
    }
    return true;
}

/* The children of a Salt daemon that was killed a moment ago may still be ending, and no lock tells. */
static int listen_at(const char *path, struct error *err)
{
    double deadline = clock_steady() + LOCAL_SOCKET_SECONDS;
    int fd;

    while ((fd = socket_listen_unix(path, err)) == -1 && err->code == EADDRINUSE && clock_steady() < deadline)
        poll(NULL, 0, PORT_RETRY_MILLISECONDS);
    return fd;
}

static bool listen_locally(struct runtime *runtime, struct arena *arena, unsigned endpoints,
                           struct error *err)
{
    const struct config *config = runtime->config;

    for (int endpoint = 0; endpoint < ENDPOINT_COUNT; endpoint++) {
        const char *path = endpoints & ENDPOINT_BIT(endpoint) ? endpoint_path(arena, config, endpoint) : NULL;

        if (!path)
            continue;
        runtime->sockets[endpoint] = listen_at(path, err);
        if (runtime->sockets[endpoint] == -1 ||
            !hand_over(path, config->user ? getpwnam(config->user) : NULL, err))
            return false;
    }
    return true;
}

static void raise_descriptor_limit(rlim_t wanted)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == -1 || limit.rlim_cur >= wanted)
        return;
    limit.rlim_cur = wanted < limit.rlim_max ? wanted : limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

static bool write_pidfile(struct runtime *runtime, struct arena *arena, struct error *err)
{
    runtime->has_pidfile = file_replace_unsynced(runtime->config->pidfile,
                                                 bytes_of(arena_printf(arena, "%d", getpid())), 0644, err);
    return runtime->has_pidfile;
}

bool runtime_claim(struct runtime *runtime, const struct config *config, unsigned endpoints,
                   struct error *err)
{
    struct arena *arena = arena_new();

    *runtime = (struct runtime){.config = config, .lock = -1};
    for (int endpoint = 0; endpoint < ENDPOINT_COUNT; endpoint++)
        runtime->sockets[endpoint] = -1;
    raise_descriptor_limit(config->max_open_files);

    bool ok = make_dirs(arena, config, err) && take_lock(runtime, arena, err) &&
              bind_ports(runtime, arena, endpoints, err) && listen_locally(runtime, arena, endpoints, err) &&
              write_pidfile(runtime, arena, err) && identity_keep(config, err) &&
              (!config->user || user_become(config->user, err));

    arena_free(arena);
    return ok;
}

bool runtime_open_ports(struct runtime *runtime, struct error *err)
{
    const struct config *config = runtime->config;

    for (size_t i = 0; i < COUNT_OF(ports); i++) {
        int fd = runtime->sockets[ports[i].endpoint];

        if (fd != -1 && !socket_listen(fd, err))
            return error_prefix(err, "port %d", port_number(config, &ports[i]));
    }
    return true;
}

void runtime_close_ports(const struct runtime *runtime)
{
    for (size_t i = 0; i < COUNT_OF(ports); i++) {
        int fd = runtime->sockets[ports[i].endpoint];

        if (fd != -1)
            shutdown(fd, SHUT_RD);
    }
}

void runtime_release(struct runtime *runtime)
{
    struct arena *arena = arena_new();

    for (int endpoint = 0; endpoint < ENDPOINT_COUNT; endpoint++) {
        if (runtime->sockets[endpoint] == -1)
            continue;

        const char *path = endpoint_path(arena, runtime->config, endpoint);

        if (path)
            unlink(path);
        close(runtime->sockets[endpoint]);
    }
    if (runtime->has_pidfile)
        unlink(runtime->config->pidfile);
    if (runtime->lock != -1)
        close(runtime->lock);
    arena_free(arena);
}
