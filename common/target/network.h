/* IPv4 and IPv6 networks. */
#pragma once

#include "common/base/bytes.h"
#include "common/base/error.h"

struct network {
    int family; /* AF_INET or AF_INET6 */
    unsigned char address[16];
    unsigned char mask[16];
};

/* ADDRESS, ADDRESS/BITS or ADDRESS/MASK. An address with bits set beyond the mask is refused. */
bool network_parse(struct network *network, struct bytes text, struct error *err);
/* False too for what is no address of the network's family. */
bool network_contains(const struct network *network, struct bytes address);
