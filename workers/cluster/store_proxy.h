/* A proxy for the stores of all members. Its operations take and return the same as a store's. */
#pragma once

#include "workers/cluster/cluster.h"

NEVER_NULL struct store_proxy *store_proxy_new(struct cluster *cluster);
/* Fails what still waits. Call it once the links are closed, and before the store's connection is. */
void store_proxy_stop(struct store_proxy *store_proxy);
void store_proxy_free(struct store_proxy *store_proxy);

/* A job or a return goes to every member or, with a route, to its owners. */
void store_proxy_serve_job(void *owner, struct ipc_request *request);
/* Grains, pillar and mine go to every member. */
void store_proxy_serve_minion_data(void *owner, struct ipc_request *request);
/* For a peer: passes the request on to this member's store. */
void store_proxy_serve_peer(void *owner, struct ipc_request *request);
/* Goes on with the changes that wait. */
void store_proxy_tick(struct store_proxy *store_proxy);
