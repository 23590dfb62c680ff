/* Whether results can be stored. Whenever that is asked, it stores one in a transaction that it rolls back.
 */
#pragma once

#include "store/writer.h"
#include "supervisor/worker.h"

struct health;

NEVER_NULL struct health *health_new(struct worker *worker, struct writer *writer);
void health_free(struct health *health);
/* If a job or a result has failed by no fault of its own, that one is tried, until it would succeed. */
void health_note_failure(struct health *health, const char *op, const struct value *body,
                         const struct error *err);
