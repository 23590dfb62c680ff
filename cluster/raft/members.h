/*
 * The cluster's members, as the replicated state has them. reconfigure.h makes Raft's own membership follow.
 */
#pragma once

#include "cluster/raft/replica.h"

#define MEMBERS_TABLE "members"
/* The ids that were removed, in decimal. */
#define REMOVED_TABLE "removed"
/* When each member was last made a learner for its silence, in seconds since 1970. */
#define DEMOTED_TABLE "demoted"

enum stage {
    STAGE_JOINING, /* it lacks the roots */
    STAGE_SERVING,
    STAGE_LEAVING,
};

struct member {
    const char *name;
    raft_id id;
    const char *pub; /* NULL for a founder that has not started yet, which has no row */
    int port;
    int64_t slot; /* small, and no other member's: it keeps their job ids apart */
    enum stage stage;
    bool is_listed; /* in Raft's membership, under this id */
    bool votes;
};

struct members {
    struct member *all; /* by name */
    size_t count;
};

/* With a transaction, the members are read through it. */
struct members members_read(struct arena *arena, const struct replica *replica,
                            struct transaction *transaction);
/* NULL if there is none. */
struct member *members_find(struct members members, const char *name);
void members_write(struct transaction *transaction, const struct member *member);
bool members_id_was_removed(const struct replica *replica, raft_id id);

/* Admits a master by its name, id, key and port. Under a new id, a member starts again as a learner. */
bool members_admit(const struct replica *replica, struct transaction *transaction,
                   const struct member *applicant, struct error *err);
/* The last step of a removal, for a member that Raft no longer lists. */
void members_remove(struct transaction *transaction, const struct member *member);
