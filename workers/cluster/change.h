/*
 * A request that changes the replicated state: it is answered once the change is committed and shows on this
 * member.
 */
#pragma once

#include "workers/cluster/cluster.h"

struct change {
    struct cluster *cluster;
    struct ipc_request *request;
    const void *arguments;      /* the unpacked request, in the request's arena */
    const struct value *result; /* the plan may set it, from the request's arena */
};

struct change_kind {
    /* A proposal_plan whose context is the change. */
    proposal_plan *plan;
    /* A further condition for the answer, beside the directories being current; or NULL. */
    bool (*is_complete)(const struct change *change);
    raft_time timeout; /* 0 for the usual */
};

void change_propose(struct cluster *cluster, struct ipc_request *request, const struct change_kind *kind,
                    const void *arguments);
/* Answers the changes that are complete, or overdue. */
void changes_conclude(struct cluster *cluster);
void changes_abandon(struct cluster *cluster);
