/* Changes to the minions' keys. Each directory is a table of the replicated state. */
#pragma once

#include "workers/cluster/cluster.h"

/*
 * For a sign-in. Takes {id, pem, from?, to}, which name directories, and replies whether the key is now in
 * `to`. False means that `from` was out of date, and that the directories are right now.
 */
void minion_keys_serve_offer(void *owner, struct ipc_request *request);
/* For an operator. Takes {keys: {directory: [ids]}, to?}; without `to` it deletes. Replies with the ids
 * changed.
 */
void minion_keys_serve_change(void *owner, struct ipc_request *request);

/* Adds some of the keys that this founder had before. Returns false once there are no more. */
bool minion_keys_import(struct cluster *cluster, struct transaction *transaction);
