/* IPv4 and IPv6 networks. */
#pragma once

#include "common/base/arena.h"
#include "common/base/error.h"

#define NETWORKS_LINK_LOCAL "169.254.0.0/16 fe80::/10"
#define NETWORKS_LOOPBACK "127.0.0.0/8 ::1"
#define NETWORKS_PRIVATE                                                                                     \
    NETWORKS_LINK_LOCAL                                                                                      \
    " " NETWORKS_LOOPBACK " 0.0.0.0/8 10.0.0.0/8 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 192.168.0.0/16"     \
    " 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 :: ::ffff:0:0/96 64:ff9b:1::/48 100::/64"     \
    " 2001::/23 2001:db8::/32 2002::/16 fc00::/7"

struct network {
    int family; /* AF_INET or AF_INET6 */
    unsigned char address[16];
    unsigned char mask[16];
};

/* ADDRESS, ADDRESS/BITS or ADDRESS/MASK. An address with bits set beyond the mask is refused. */
bool network_parse(struct network *network, struct bytes text, struct error *err);
/* False too for what is no address of the network's family. */
bool network_contains(const struct network *network, struct bytes address);
/* `networks` has spaces between them. */
bool network_list_contains(const char *networks, struct bytes address);

/* As network_parse, but the address may have bits beyond the mask, until network_mask_off clears them. */
bool network_parse_interface(struct network *network, struct bytes text, struct error *err);
void network_mask_off(struct network *network);

/* Of its addresses, in bytes. */
size_t network_size(const struct network *network);
int network_prefix(const struct network *network);
NEVER_NULL const char *network_text(struct arena *arena, int family, const void *address);
/* ADDRESS/BITS. */
NEVER_NULL const char *network_cidr(struct arena *arena, const struct network *network);
