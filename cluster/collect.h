/* Copying to this member the jobs that another holds more of. */
#pragma once

#include "cluster/ring.h"
#include "common/config/config.h"

struct collection {
    const char *peer;
    const struct ring *ring; /* only the jobs that this member owns in it; NULL for all */
    size_t jobs;             /* how many were copied */
};

bool collect_jobs(const struct config *config, struct collection *collection, struct error *err);

/* The other end, with job_batch_export. Takes {after, since}. */
struct value *collect_serve_inventory(struct arena *arena, const struct config *config,
                                      const struct value *body, struct error *err);
