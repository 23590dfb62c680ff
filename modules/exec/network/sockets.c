/* network.netstat, active_tcp, connect and wol. */
#include <netdb.h>
#include <netinet/ether.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/value/strlist.h"
#include "modules/exec/network/network.h"
#include "system/proc/processes.h"
#include "system/proc/stats.h"
#include "transport/io/socket.h"

/* The columns of /proc/net/tcp and the similar tables. */
enum {
    LOCAL = 1,
    LOCAL_PORT,
    REMOTE,
    REMOTE_PORT,
    STATE,
    TO_SEND,
    RECEIVED,
    USER = 11,
    INODE = 13,
};

static long hex_at(const struct value *row, size_t position)
{
    return strtol(strlist_at(row, position), NULL, 16);
}

/* Each row's first word becomes its protocol. A kernel without IPv6 lacks those tables. */
static struct value *socket_rows(struct call *call, const struct value *protocols)
{
    struct value *all = value_list(call->arena);

    for (size_t i = 0; i < protocols->count; i++) {
        const char *path = path_join(call->arena, "/proc/net", strlist_at(protocols, i));
        const struct value *rows =
            file_is_missing(path) ? value_list(call->arena) : proc_stats_rows(call->arena, path, call->err);

        if (!rows)
            return NULL;
        for (size_t at = 1; at < rows->count; at++) {
            rows->items[at]->items[0] = protocols->items[i];
            list_append(all, rows->items[at]);
        }
    }
    return all;
}

/* {"socket:[INODE]": "PID/NAME"}, as far as this user may look. */
static struct value *socket_holders(struct call *call)
{
    struct arena *arena = call->arena;
    struct value *holders = value_map(arena);
    struct running_processes all;

    if (!processes_read(arena, &all, call->err))
        return NULL;
    for (size_t i = all.count; i-- > 0;) {
        const struct running_process *process = &all.items[i];
        const struct value *links = strlist_glob(arena, arena_printf(arena, "/proc/%d/fd/*", process->pid));

        for (size_t at = 0; at < links->count; at++) {
            const char *target = processes_link(arena, process->pid, strstr(strlist_at(links, at), "fd/"));

            if (target && str_starts(target, "socket:"))
                map_set(holders, target, value_printf(arena, "%d/%s", process->pid, process->name));
        }
    }
    return holders;
}

static struct value *endpoint_at(const struct value *row, size_t position)
{
    const char *address = network_from_hex(row->arena, strlist_at(row, position), true);
    long port = hex_at(row, position + 1);

    return port ? value_printf(row->arena, "%s:%ld", address, port)
                : value_printf(row->arena, "%s:*", address);
}

static struct value *describe_socket(const struct value *row, const struct value *holders)
{
    static const char *const states[] = {"UNKNOWN",    "ESTABLISHED", "SYN_SENT",  "SYN_RECV",
                                         "FIN_WAIT1",  "FIN_WAIT2",   "TIME_WAIT", "CLOSE",
                                         "CLOSE_WAIT", "LAST_ACK",    "LISTEN",    "CLOSING"};
    struct arena *arena = row->arena;
    struct value *socket = value_map(arena);
    const char *holder = map_cstring(holders, arena_printf(arena, "socket:[%s]", strlist_at(row, INODE)));
    size_t state = (size_t)hex_at(row, STATE);

    map_set_text(socket, "proto", strlist_at(row, 0));
    map_set(socket, "recv-q", value_printf(arena, "%ld", hex_at(row, RECEIVED)));
    map_set(socket, "send-q", value_printf(arena, "%ld", hex_at(row, TO_SEND)));
    map_set(socket, "local-address", endpoint_at(row, LOCAL));
    map_set(socket, "remote-address", endpoint_at(row, REMOTE));
    if (str_starts(strlist_at(row, 0), "tcp"))
        map_set_text(socket, "state", states[state < COUNT_OF(states) ? state : 0]);
    map_set_text(socket, "user", strlist_at(row, USER));
    map_set_text(socket, "inode", strlist_at(row, INODE));
    map_set_text(socket, "program", holder ? holder : "-");
    return socket;
}

struct value *network_netstat(struct call *call)
{
    struct value *rows = socket_rows(call, STRLIST(call->arena, "tcp", "tcp6", "udp", "udp6"));
    const struct value *holders = rows ? socket_holders(call) : NULL;

    for (size_t i = 0; holders && i < rows->count; i++)
        rows->items[i] = describe_socket(rows->items[i], holders);
    return holders ? rows : NULL;
}

struct value *network_active_tcp(struct call *call)
{
    struct arena *arena = call->arena;
    const struct value *rows = socket_rows(call, STRLIST(arena, "tcp", "tcp6"));
    struct value *active = value_map(arena);

    for (size_t i = 0; rows && i < rows->count; i++) {
        const struct value *row = rows->items[i];
        struct value *connection = value_map(arena);

        if (hex_at(row, STATE) != TCP_ESTABLISHED)
            continue;
        map_set_text(connection, "local_addr", network_from_hex(arena, strlist_at(row, LOCAL), true));
        map_set_int(connection, "local_port", hex_at(row, LOCAL_PORT));
        map_set_text(connection, "remote_addr", network_from_hex(arena, strlist_at(row, REMOTE), true));
        map_set_int(connection, "remote_port", hex_at(row, REMOTE_PORT));
        map_put(active, value_int(arena, active->count), connection);
    }
    return rows ? active : NULL;
}

static struct value *reply(struct call *call, bool result, const char *words, const char *whom)
{
    struct value *report = value_map(call->arena);

    map_set(report, "result", value_bool(result));
    map_set(report, "comment",
            value_printf(call->arena, "%s %s on %s port %s", words, whom, call_cstring(call, "proto"),
                         call_cstring(call, "port")));
    return report;
}

struct value *network_connect(struct call *call)
{
    const char *host = call_cstring(call, "host");
    const char *family = call_cstring(call, "family");
    double timeout = call_number(call, "timeout");
    struct addrinfo hints = {.ai_family = str_is(family, "ipv4")   ? AF_INET
                                          : str_is(family, "ipv6") ? AF_INET6
                                                                   : AF_UNSPEC,
                             .ai_socktype =
                                 str_is(call_cstring(call, "proto"), "udp") ? SOCK_DGRAM : SOCK_STREAM};
    struct addrinfo *found;
    char address[NI_MAXHOST] = "";
    bool reached = false;

    if (!(timeout > 0 && timeout < INT32_MAX))
        return call_refuse(call, "timeout must be a number of seconds");
    if (getaddrinfo(host, call_cstring(call, "port"), &hints, &found) != 0)
        return reply(call, false, "Unable to resolve host", host);
    for (const struct addrinfo *each = found; each && !reached; each = each->ai_next) {
        getnameinfo(each->ai_addr, each->ai_addrlen, address, sizeof address, NULL, 0, NI_NUMERICHOST);
        reached = socket_answers(each, timeout);
    }
    freeaddrinfo(found);
    return reply(call, reached, reached ? "Successfully connected to" : "Unable to connect to",
                 arena_printf(call->arena, "%s (%s)", host, address));
}

static bool broadcast(struct call *call, struct bytes packet)
{
    struct addrinfo hints = {.ai_family = AF_INET, .ai_socktype = SOCK_DGRAM};
    struct addrinfo *to;
    int problem = getaddrinfo(call_cstring(call, "bcast"), call_cstring(call, "destport"), &hints, &to);

    if (problem)
        return error_set(call->err, "%s: %s", call_cstring(call, "bcast"), gai_strerror(problem));

    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool sent = (fd != -1 && setsockopt(fd, SOL_SOCKET, SO_BROADCAST, &(int){1}, sizeof(int)) == 0 &&
                 sendto(fd, packet.data, packet.len, 0, to->ai_addr, to->ai_addrlen) != -1) ||
                error_errno(call->err, "cannot send to %s", call_cstring(call, "bcast"));

    if (fd != -1)
        close(fd);
    freeaddrinfo(to);
    return sent;
}

struct value *network_wol(struct call *call)
{
    enum {
        REPEATS = 16
    };
    const char *digits = strlist_join(strlist_split_at(call->arena, call_cstring(call, "mac"), ":-."), "");
    struct buffer packet = {0};

    if (strlen(digits) != (size_t)2 * ETH_ALEN || digits[strspn(digits, "0123456789abcdefABCDEF")])
        return call_refuse(call, "%s is not a MAC address", call_cstring(call, "mac"));
    buffer_repeat(&packet, '\xff', ETH_ALEN);
    for (size_t i = 0; i < REPEATS; i++)
        buffer_add_big_endian(&packet, strtoull(digits, NULL, 16), ETH_ALEN);
    return broadcast(call, buffer_finish(&packet, call->arena)) ? value_bool(true) : NULL;
}
