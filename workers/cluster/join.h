/* The steps from a start to serving minions, and out again. */
#pragma once

#include "workers/cluster/cluster.h"

/* Takes the next step, if one is due. */
void join_advance(struct cluster *cluster);
/* A proposal of this member's has been applied, so it has all that was committed before it started. */
void join_note_caught_up(struct cluster *cluster);
/* A member has said that this master was removed. It stays out until its Raft state is deleted. */
void join_note_removed(struct cluster *cluster);
