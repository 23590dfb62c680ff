/* Requests between members whose work may block: a child does each, and local code that may block sends them.
 */
#pragma once

#include "cluster/collect.h"
#include "cluster/lookup.h"
#include "cluster/minion_data.h"
#include "cluster/parcel.h"
#include "cluster/roots_compare.h"
#include "cluster/roots_send.h"
#include "cluster/roots_take.h"
#include "cluster/shed.h"
#include "workers/cluster/cluster.h"

/* A long one waits for short ones on other members, and someone waits for a look-up, so each has a lane. */
/* clang-format off */
#define ERRANDS(X) \
    X("lookup_job", lookup_serve_job, lookups) \
    X("lookup_returns", lookup_serve_returns, lookups) \
    X("lookup_all_jobs", lookup_serve_jobs, lookups) \
    X("job_inventory", collect_serve_inventory, short_errands) \
    X("export_jobs", parcel_export, short_errands) \
    X("hand_over_jobs", shed_serve_handover, short_errands) \
    X("minion_stamps", minion_data_serve_stamps, short_errands) \
    X("minion_records", minion_data_serve_records, short_errands) \
    X("compare_roots", roots_serve_compare, short_errands) \
    X("install_roots", roots_serve_install, short_errands) \
    X("prune_roots", roots_serve_prune, short_errands) \
    X("send_roots", roots_serve_joiner, long_errands) \
    X("shed", shed_serve, long_errands)
/* clang-format on */

/* For a peer: any of those. */
void errands_serve(void *owner, struct ipc_request *request);
/* For local code: takes {peer?, op, body, timeout}, and replies as a gather does. */
void errands_serve_ask_peers(void *owner, struct ipc_request *request);
