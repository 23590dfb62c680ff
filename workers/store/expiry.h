/* Deletes old jobs and then gives their space back, in portions between which the store serves others. */
#pragma once

#include "store/writer.h"
#include "supervisor/worker.h"

struct expiry;

NEVER_NULL struct expiry *expiry_new(struct worker *worker, struct writer *writer);
void expiry_free(struct expiry *expiry);
/* Starts to delete the jobs made before that Unix time. */
void expiry_start(struct expiry *expiry, int64_t before);
