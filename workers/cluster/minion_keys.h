/* Changes to the minions' keys. Each directory is a table of the replicated state. */
#pragma once

#include "workers/cluster/cluster.h"

/* These serve a struct cluster_offer_key and a struct cluster_change_keys. */
void minion_keys_serve_offer(void *owner, struct ipc_request *request);
void minion_keys_serve_change(void *owner, struct ipc_request *request);

/* Adds some of the keys that this founder had before. Returns false once there are no more. */
bool minion_keys_import(struct cluster *cluster, struct transaction *transaction);
