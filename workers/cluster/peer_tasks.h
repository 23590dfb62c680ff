/*
 * Requests between members whose work may block: a child does each, and local code that may block sends them.
 */
#pragma once

#include "cluster/collect.h"
#include "cluster/job_batch.h"
#include "cluster/lookup.h"
#include "cluster/minion_data.h"
#include "cluster/roots_compare.h"
#include "cluster/roots_send.h"
#include "cluster/roots_take.h"
#include "cluster/shed.h"
#include "workers/cluster/cluster.h"

/*
 * Long tasks wait for short tasks on other members, and a user waits for a look-up, so each kind has a queue.
 */
/* clang-format off */
#define PEER_TASKS(X) \
    X("lookup_job", lookup_serve_job, lookups) \
    X("lookup_returns", lookup_serve_returns, lookups) \
    X("lookup_all_jobs", lookup_serve_jobs, lookups) \
    X("job_inventory", collect_serve_inventory, short_tasks) \
    X("export_jobs", job_batch_export, short_tasks) \
    X("hand_over_jobs", shed_serve_handover, short_tasks) \
    X("minion_stamps", minion_data_serve_stamps, short_tasks) \
    X("minion_records", minion_data_serve_records, short_tasks) \
    X("compare_roots", roots_serve_compare, short_tasks) \
    X("install_roots", roots_serve_install, short_tasks) \
    X("prune_roots", roots_serve_prune, short_tasks) \
    X("send_roots", roots_serve_joiner, long_tasks) \
    X("shed", shed_serve, long_tasks)
/* clang-format on */

/* For a peer: serves any of PEER_TASKS. */
void peer_tasks_serve(void *owner, struct ipc_request *request);
/* For local code: takes a struct peer_question, and replies as a gather does. */
void peer_tasks_serve_ask_peers(void *owner, struct ipc_request *request);
