/* The members' stores, as one. These take and give what a store's own operations do. */
#pragma once

#include "workers/cluster/cluster.h"

/* A job or a return goes to every member or, with a route, to its owners. */
void storing_serve_job(void *owner, struct ipc_request *request);
/* Grains, pillar and mine go to every member. */
void storing_serve_minion_data(void *owner, struct ipc_request *request);
/* For a peer: passes the request on to this member's store. */
void storing_serve_peer(void *owner, struct ipc_request *request);
/* Fetches, from each member that it has been cut off from, what it has missed. */
void storing_tend(struct cluster *cluster);
