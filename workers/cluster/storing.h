/* The members' stores, as one. These take and give what a store's own operations do. */
#pragma once

#include "workers/cluster/cluster.h"

NEVER_NULL struct storing *storing_new(struct cluster *cluster);
/* Fails what still waits. Call it once the links are closed, and before the store's connection is. */
void storing_stop(struct storing *storing);
void storing_free(struct storing *storing);

/* A job or a return goes to every member or, with a route, to its owners. */
void storing_serve_job(void *owner, struct ipc_request *request);
/* Grains, pillar and mine go to every member. */
void storing_serve_minion_data(void *owner, struct ipc_request *request);
/* For a peer: passes the request on to this member's store. */
void storing_serve_peer(void *owner, struct ipc_request *request);
/* Goes on with the changes that wait. */
void storing_tend(struct storing *storing);
