/* Parsing and resolving a master's address. */
#pragma once

#include "common/config/config.h"

struct master_address {
    const char *host;
    int port;
};

/* HOST, HOST:PORT, an IPv6 address, or [IPV6]:PORT. Without a port, it is master_port. */
bool address_parse(struct arena *arena, const struct config *config, const char *text,
                   struct master_address *address, struct error *err);
/* The same, for one of cluster_peers, whose usual port is cluster_pool_port. */
bool address_parse_peer(struct arena *arena, const struct config *config, const char *text,
                        struct master_address *address, struct error *err);

bool address_is_numeric(const char *host);

/* The host's addresses as a list of text, in the order to try them. It blocks. */
struct value *address_resolve(struct arena *arena, const struct config *config, const char *host,
                              struct error *err);
