/* The view of the cluster (members, rings and routes) that the worker derives from the replicated state. */
#pragma once

#include "workers/cluster/cluster.h"

/* For the replica, whenever the replicated state has changed. The owner is the cluster. */
void view_follow_kv(void *owner);
/* This master's member record, under its present id; or NULL. */
const struct member *view_own_member(const struct cluster *cluster);

/*
 * Replies with {node_id, members, voters, learners, membership_version, rings, registry_version, routes,
 * routing_version, leader_id, term, unhealthy_voters, recently_demoted, is_ready, jobs_left_to_owners}.
 */
void view_serve(void *owner, struct ipc_request *request);
/* Has brinectl show the state of Raft. */
void view_report_metrics(struct cluster *cluster);
