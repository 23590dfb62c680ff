/* The resources that this minion manages: found from each new pillar, and told to its masters. */
#pragma once

#include "common/target/target.h"
#include "supervisor/worker.h"
#include "transport/ipc/ipc.h"

struct estate;

/* It starts with those that the last worker knew, so that a restart misses no job. */
NEVER_NULL struct estate *estate_new(struct worker *worker, struct ipc *link);
/* Free the link first, so that no call is left out. */
void estate_free(struct estate *estate);

/* Both are copied. */
void estate_survey(struct estate *estate, const struct value *grains, const struct value *pillar);
/* A copy, as {id: {type, grains}}, of those that the target means. */
NEVER_NULL struct value *estate_matching(const struct estate *estate, struct arena *arena,
                                         const struct target *target);
