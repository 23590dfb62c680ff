/* A master with no log: it asks the others how they stand, until it can found a cluster or join one. */
#pragma once

#include "workers/cluster/cluster.h"

void bootstrap_advance(struct cluster *cluster);
/* For such a master. Replies with {list}, or once formed {is_formed, is_ready, founders?} for its member. */
void bootstrap_serve_standing(void *owner, struct ipc_request *request);
/* Their names, in order. */
NEVER_NULL struct value *bootstrap_founders(struct arena *arena, const struct cluster *cluster);
