/* Giving libraft an event, and doing what it then asks: store, then send, then apply. */
#pragma once

#include "cluster/raft/replica.h"

/* Returns libraft's code, which for an event that it refuses is no failure of the replica. */
int step(struct replica *replica, struct raft_event event);
/* Starts libraft from the journal. */
void step_start(struct replica *replica);
/* Applies the entries up to `index`, which are committed. */
void step_apply(struct replica *replica, raft_index index);
/* Replaces the entries that have been applied with a snapshot. */
void step_compact(struct replica *replica);
/* Sends `append` with its entries from the journal. */
void step_send_entries(struct replica *replica, const struct raft_message *append);
/* Tells libraft that the change of members at `index` is committed. */
void step_commit_change(struct replica *replica, raft_index index);

/* Memory that libraft may free. */
NEVER_NULL void *step_copy_for_raft(struct bytes content);
/* The caller frees the result with raft_free. */
struct raft_buffer step_encode(const struct raft_configuration *configuration);
bool step_decode(struct bytes encoded, struct raft_configuration *configuration);
