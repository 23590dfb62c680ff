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

bool network_parse(struct network *network, struct bytes text, struct error *err)
{
    struct bytes address;
    struct bytes mask;
    bool masked = bytes_cut(text, BYTES("/"), &address, &mask);

    *network = (struct network){.family = bytes_has_any(address, ":") ? AF_INET6 : AF_INET};
    if (!masked)
        memset(network->mask, 0xff, sizeof network->mask);
    if (!read_address(network->family, address, network->address) || (masked && !read_mask(network, mask)))
        return error_set(err, "'%.*s' is not an IP address or network", BYTES_ARGS(text));
    if (!network_contains(network, address))
        return error_set(err, "the network '%.*s' has host bits set", BYTES_ARGS(text));
    return true;
}
