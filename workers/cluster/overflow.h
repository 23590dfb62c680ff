/*
 * Dropping or refusing a message when one of the cluster worker's queues is full, with a metric and a
 * warning.
 */
#pragma once

#include "workers/cluster/cluster.h"

/* For a message that may be lost. False if it was dropped, since too much waits to be written to `ipc`. */
bool overflow_tell(struct cluster *cluster, struct ipc *ipc, const char *op, const struct value *body);
/* `why` is the same each time, so that it is logged once. */
void overflow_refuse(struct cluster *cluster, struct ipc_request *request, const char *why);
