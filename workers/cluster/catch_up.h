/* Fetching from the other members the jobs and minions' data that this one has missed. */
#pragma once

#include "workers/cluster/cluster.h"

/* Starts a fetch from each member that may have missed data. */
void catch_up_tick(struct cluster *cluster);
/* For a peer that has skipped this member when it copied a change. */
void catch_up_serve(void *owner, struct ipc_request *request);
