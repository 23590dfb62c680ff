/* All that a daemon claims before it has workers: folders, its lock, its sockets, its pidfile, its user. */
#pragma once

#include "transport/ipc/endpoint.h"

struct premises {
    const struct config *config;
    int lock;
    int sockets[ENDPOINT_COUNT]; /* -1 for those that it does not serve */
    bool has_pidfile;
};

/* A second daemon fails here, having changed nothing of the first's. The ports are bound, but not yet open.
 */
bool premises_claim(struct premises *premises, const struct config *config, unsigned endpoints,
                    struct error *err);
bool premises_open_ports(struct premises *premises, struct error *err);
/* Refuses new connections, though workers still hold the sockets. */
void premises_close_ports(const struct premises *premises);
/* Also after a failed claim. */
void premises_leave(struct premises *premises);
