/*
 * Changing the replicated state, from any member. A proposal goes to the leader only after a majority has
 * answered a roll call, so one that fails for want of a majority is in no log, and cannot take effect later.
 */
#pragma once

#include "cluster/raft/replica.h"

#define NO_QUORUM "no quorum"

/*
 * Reads and writes through `transaction`, or refuses. It is called again whenever what it read turns out to
 * have been stale, so a refusal too is one that the whole cluster would give.
 */
typedef bool proposal_plan(void *context, struct transaction *transaction, struct error *err);
/*
 * Called once, from replica_run or replica_free. `failure` is NULL once the change is applied here. Its code
 * is ETIMEDOUT if nothing was changed for want of a majority, and EINPROGRESS if the outcome is unknown.
 */
typedef void proposal_done(void *context, const struct error *failure);

/* With no `plan` it changes nothing, and ends when this member has all that was committed before. */
void propose(struct replica *replica, raft_time timeout, proposal_plan *plan, proposal_done *done,
             void *context);
/* A link has opened, so a roll call that went unanswered is worth repeating at once. */
void proposals_note_link(struct replica *replica);

/* For the other files in this directory. */
void proposals_send(struct replica *replica);
void proposals_receive(struct replica *replica, const char *sender, const struct message *message);
void proposals_apply(struct replica *replica, struct bytes command);
/* A snapshot has hidden some entries from this member. */
void proposals_note_gap(struct replica *replica);
/* Returns when the next is due. */
raft_time proposals_conclude(struct replica *replica);
void proposals_abandon(struct replica *replica);
