/* The resources that a daemon claims before it has workers: directories, lock, sockets, pidfile and user. */
#pragma once

#include "transport/ipc/endpoint.h"

struct runtime {
    const struct config *config;
    int lock;
    int sockets[ENDPOINT_COUNT]; /* -1 for endpoints that the daemon does not serve */
    bool has_pidfile;
};

/*
 * A second daemon fails here, having changed nothing of the first's. The ports are bound, but not yet open.
 */
bool runtime_claim(struct runtime *runtime, const struct config *config, unsigned endpoints,
                   struct error *err);
bool runtime_open_ports(struct runtime *runtime, struct error *err);
/* Refuses new connections, though workers still hold the sockets. */
void runtime_close_ports(const struct runtime *runtime);
/* Also after a failed claim. */
void runtime_release(struct runtime *runtime);
