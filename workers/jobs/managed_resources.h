/* The resources that this minion manages: found from each new pillar, and told to its masters. */
#pragma once

#include "common/target/target.h"
#include "supervisor/worker.h"
#include "transport/ipc/ipc.h"

struct managed_resources;

/* Starts with the resources that the last worker knew, so that a restart misses no job. */
NEVER_NULL struct managed_resources *managed_resources_new(struct worker *worker, struct ipc *link);
/* Free the link first, so that no call is left out. */
void managed_resources_free(struct managed_resources *managed);

/* Starts a discovery, with copies of the grains and the pillar. */
void managed_resources_discover(struct managed_resources *managed, const struct value *grains,
                                const struct value *pillar);
/* A copy, as {id: {type, grains}}, of the resources that the target matches. */
NEVER_NULL struct value *managed_resources_matching(const struct managed_resources *managed,
                                                    struct arena *arena, const struct target *target);
