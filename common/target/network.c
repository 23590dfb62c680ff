#include "common/target/network.h"

#include <arpa/inet.h>
#include <bsd/stdlib.h>
#include <stdio.h>

static bool to_cstring(struct bytes text, char *out, size_t size)
{
    if (text.len >= size || bytes_has_nul(text))
        return false;
    snprintf(out, size, "%.*s", BYTES_ARGS(text));
    return true;
}

static bool read_address(int family, struct bytes text, unsigned char *address)
{
    char spelled[INET6_ADDRSTRLEN];

    return to_cstring(text, spelled, sizeof spelled) && inet_pton(family, spelled, address) == 1;
}

static bool read_mask(struct network *network, struct bytes text)
{
    char spelled[sizeof "128"];
    const char *problem;

    if (!to_cstring(text, spelled, sizeof spelled))
        return read_address(network->family, text, network->mask);

    long long bits = strtonum(spelled, 0, network->family == AF_INET ? 32 : 128, &problem);

    for (long long bit = 0; bit < bits; bit++)
        network->mask[bit / 8] |= 0x80 >> bit % 8;
    return !problem;
}

bool network_contains(const struct network *network, struct bytes address)
{
    unsigned char raw[sizeof network->address] = {0};

    if (!read_address(network->family, address, raw))
        return false;
    for (size_t i = 0; i < sizeof raw; i++) {
        if ((raw[i] & network->mask[i]) != network->address[i])
            return false;
    }
    return true;
}

bool network_parse_interface(struct network *network, struct bytes text, struct error *err)
{
    struct bytes address;
    struct bytes mask;
    bool masked = bytes_cut(text, BYTES("/"), &address, &mask);

    *network = (struct network){.family = bytes_has_any(address, ":") ? AF_INET6 : AF_INET};
    if (!masked)
        memset(network->mask, 0xff, sizeof network->mask);
    if (!read_address(network->family, address, network->address) || (masked && !read_mask(network, mask)))
        return error_set(err, "'%.*s' is not an IP address or network", BYTES_ARGS(text));
    return true;
}

void network_mask_off(struct network *network)
{
    for (size_t i = 0; i < sizeof network->address; i++)
        network->address[i] &= network->mask[i];
}

bool network_parse(struct network *network, struct bytes text, struct error *err)
{
    if (!network_parse_interface(network, text, err))
        return false;
    for (size_t i = 0; i < sizeof network->address; i++) {
        if (network->address[i] & ~network->mask[i])
            return error_set(err, "the network '%.*s' has host bits set", BYTES_ARGS(text));
    }
    return true;
}

bool network_list_contains(const char *networks, struct bytes address)
{
    struct network network;
    struct error unread;

    for (struct bytes one, rest = bytes_of(networks); rest.len;) {
        bytes_cut(rest, BYTES(" "), &one, &rest);
        if (network_parse(&network, one, &unread) && network_contains(&network, address))
            return true;
    }
    return false;
}

size_t network_size(const struct network *network)
{
    return network->family == AF_INET ? sizeof(struct in_addr) : sizeof(struct in6_addr);
}

int network_prefix(const struct network *network)
{
    int bits = 0;

    for (size_t i = 0; i < network_size(network); i++)
        bits += __builtin_popcount(network->mask[i]);
    return bits;
}

const char *network_text(struct arena *arena, int family, const void *address)
{
    return inet_ntop(family, address, arena_alloc(arena, INET6_ADDRSTRLEN), INET6_ADDRSTRLEN);
}

const char *network_cidr(struct arena *arena, const struct network *network)
{
    return arena_printf(arena, "%s/%d", network_text(arena, network->family, network->address),
                        network_prefix(network));
}
