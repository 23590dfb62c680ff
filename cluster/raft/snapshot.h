/*
 * Taking, sending and receiving snapshots, a little in each turn. The leader's is written in the background
 * before libraft is told of it, so to libraft it is only a message that came late.
 */
#pragma once

#include "cluster/raft/replica.h"

/* For a snapshot that has arrived, or for a compaction that is due. */
void snapshot_start_rewrite(struct replica *replica);
/* Acts on a rewrite that has ended. */
void snapshot_finish_rewrite(struct replica *replica);

/*
 * The replicated state goes ahead in parts. libraft's own message then has the members, and the replicated
 * state's length.
 */
void snapshot_start_sending(struct replica *replica, const struct raft_message *install);
/* Sends each follower its next part. True if another part could go at once. */
bool snapshot_send_parts(struct replica *replica);

void snapshot_receive_part(struct replica *replica, const struct message *message);
void snapshot_receive_install(struct replica *replica, const struct raft_message *install,
                              const struct value *parts);
void snapshot_forget_incoming(struct replica *replica);
