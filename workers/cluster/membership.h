/* Admitting and removing members, and the leader's other periodic work. */
#pragma once

#include "cluster/raft/reconfigure.h"
#include "workers/cluster/cluster.h"

struct reconfigure membership_reconfigure_options(struct cluster *cluster);
/* Does nothing unless this member leads. */
void membership_tick(struct cluster *cluster);

/* For a peer: takes the id under which it will join. */
void membership_serve_admit(void *owner, struct ipc_request *request);
/* For an operator: serves a struct cluster_remove_peer. */
void membership_serve_remove(void *owner, struct ipc_request *request);
