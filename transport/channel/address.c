#include "transport/channel/address.h"

#include <arpa/inet.h>
#include <bsd/stdlib.h>
#include <netdb.h>

bool address_is_numeric(const char *host)
{
    struct in6_addr parsed;

    return inet_pton(AF_INET, host, &parsed) == 1 || inet_pton(AF_INET6, host, &parsed) == 1;
}

static bool parse(struct arena *arena, const char *text, int usual_port, struct master_address *address,
                  struct error *err)
{
    struct bytes host = bytes_of(text);
    struct bytes port = BYTES("");
    const char *problem = NULL;
    bool has_port = false;

    if (*text == '[' && bytes_cut(bytes_from(host, 1), BYTES("]"), &host, &port)) {
        has_port = port.len != 0;
        port = bytes_starts_with(port, BYTES(":")) ? bytes_from(port, 1) : BYTES("");
    } else if (strchr(text, ':') == strrchr(text, ':')) {
        has_port = bytes_cut(host, BYTES(":"), &host, &port);
    }
    address->host = arena_copy(arena, host);
    address->port = has_port ? (int)strtonum(arena_copy(arena, port), 1, UINT16_MAX, &problem) : usual_port;
    if (host.len && !problem)
        return true;
    return error_set(err, "the master '%s' is not of the form HOST, HOST:PORT or [IPV6]:PORT", text);
}

bool address_parse(struct arena *arena, const struct config *config, const char *text,
                   struct master_address *address, struct error *err)
{
    return parse(arena, text, config->master_port, address, err);
}

bool address_parse_peer(struct arena *arena, const struct config *config, const char *text,
                        struct master_address *address, struct error *err)
{
    return parse(arena, text, config->cluster_pool_port, address, err) || error_prefix(err, "cluster_peers");
}

static void add_family(struct value *addresses, const struct addrinfo *found, int family)
{
    char text[NI_MAXHOST];

    for (; found; found = found->ai_next) {
        if (found->ai_family == family &&
            getnameinfo(found->ai_addr, found->ai_addrlen, text, sizeof text, NULL, 0, NI_NUMERICHOST) == 0)
            list_append_text(addresses, text);
    }
}

struct value *address_resolve(struct arena *arena, const struct config *config, const char *host,
                              struct error *err)
{
    bool prefers_ipv6 = value_truthy(config->ipv6);
    bool takes_ipv6 = prefers_ipv6 || value_is_none(config->ipv6);
    struct addrinfo hints = {.ai_family = takes_ipv6 ? AF_UNSPEC : AF_INET, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found = NULL;
    int status = getaddrinfo(host, NULL, &hints, &found);

    if (status != 0) {
        error_set(err, "cannot look up %s: %s", host, gai_strerror(status));
        return NULL;
    }

    struct value *addresses = value_list(arena);

    add_family(addresses, found, prefers_ipv6 ? AF_INET6 : AF_INET);
    add_family(addresses, found, prefers_ipv6 ? AF_INET : AF_INET6);
    freeaddrinfo(found);
    return addresses;
}
