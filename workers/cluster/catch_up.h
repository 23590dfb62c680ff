/* Fetching from the other members the jobs and minions' data that this one has missed. */
#pragma once

#include "workers/cluster/cluster.h"

/* Starts it, for each member that may have some. */
void catch_up_tick(struct cluster *cluster);
/* For a peer that has passed this member over. */
void catch_up_serve(void *owner, struct ipc_request *request);
