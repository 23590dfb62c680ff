/* Messages to a minion's `scheduler` worker. A `topic` is "schedule" or "beacons". */
#pragma once

#include "transport/rpc/rpc.h"

/* clang-format off */
/* The keys of a new pillar that concern the scheduler. */
#define SCHEDULER_PILLAR(FIELD)            \
    FIELD(pillar, "pillar", MAP, REQUIRED) \
    FIELD(master, "master", TEXT, OPTIONAL) /* that gave it */
RPC_MESSAGE(scheduler_pillar, "pillar", SCHEDULER_PILLAR)

/* For `describe`, `save`, `run_job` and `next_time`, which need no more, and for `put`. */
#define SCHEDULER_REQUEST(FIELD)                                              \
    FIELD(topic, "topic", TEXT, REQUIRED)                                     \
    FIELD(name, "name", TEXT, OPTIONAL)  /* of a scheduled job or a beacon */ \
    FIELD(entry, "entry", ANY, OPTIONAL) /* None deletes it */                \
    FIELD(test, "test", BOOL, OPTIONAL)  /* only check the entry */           \
    FIELD(persist, "persist", BOOL, OPTIONAL)
RPC_BODY(scheduler_request, "schedule or beacons", SCHEDULER_REQUEST)
/* clang-format on */
