/* The filter that finds a host's address. */
#include "render/jinja/builtins/tables.h"

#include <netdb.h>

#include "transport/io/socket.h"

enum {
    CONNECT_SECONDS = 2,
};

/* The first that accepts a connection, or else the first. */
static const struct addrinfo *choose(const struct addrinfo *addresses)
{
    for (const struct addrinfo *address = addresses; addresses->ai_next && address;
         address = address->ai_next) {
        if (socket_answers(address, CONNECT_SECONDS))
            return address;
    }
    return addresses;
}

static int look_up(const struct use *use, int family, struct addrinfo **found)
{
    const struct addrinfo hints = {.ai_family = family, .ai_socktype = SOCK_STREAM};

    return getaddrinfo(use->subject->text.data, arena_copy(use->arena, use_text(use, "port")), &hints, found);
}

/* `safe` picks the class of Salt's exception; the render fails either way. */
static struct value *filter_dns_check(const struct use *use)
{
    const struct value *ipv6 = use_value(use, "ipv6");
    struct addrinfo *found = NULL;
    char text[NI_MAXHOST];
    int status = value_truthy(ipv6) ? look_up(use, AF_INET6, &found) : EAI_NONAME;

    if (status != 0)
        status = look_up(use, value_is_none(ipv6) ? AF_UNSPEC : AF_INET, &found);
    if (status == 0) {
        const struct addrinfo *chosen = choose(found);

        status = getnameinfo(chosen->ai_addr, chosen->ai_addrlen, text, sizeof text, NULL, 0, NI_NUMERICHOST);
        freeaddrinfo(found);
    }
    if (status != 0)
        return use_fail(use, "cannot look up %s: %s", use->subject->text.data, gai_strerror(status));
    return strchr(text, ':') ? value_printf(use->arena, "[%s]", text) : value_text(use->arena, text);
}

const struct builtin dns_filters[] = {
    {"dns_check", filter_dns_check, TAKES_CSTRING,
     WITH({"port", TAKES_SHOWN}, FLAG("safe"), {"ipv6", TAKES_DEFINED, OR_NONE})},
    {0},
};
