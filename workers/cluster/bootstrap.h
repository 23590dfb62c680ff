/*
 * Bootstrapping a master that has no Raft log: it polls its peers until it can found a cluster or join one.
 */
#pragma once

#include "workers/cluster/cluster.h"

void bootstrap_advance(struct cluster *cluster);
/* Answers that poll, the op "standing": {list}, or once formed {is_formed, is_ready, founders?}. */
void bootstrap_serve_status(void *owner, struct ipc_request *request);
/* The founders' names, in order. */
NEVER_NULL struct value *bootstrap_founders(struct arena *arena, const struct cluster *cluster);
