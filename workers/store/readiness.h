/* Whether results can be stored. Whenever that is asked, it stores one in a transaction that it rolls back.
 */
#pragma once

#include "store/writer.h"
#include "supervisor/worker.h"

struct readiness;

NEVER_NULL struct readiness *readiness_new(struct worker *worker, struct writer *writer);
void readiness_free(struct readiness *readiness);
/* If a job or a result has failed by no fault of its own, that one is tried, until it would succeed. */
void readiness_note_failure(struct readiness *readiness, const char *op, const struct value *body,
                            const struct error *err);
/* NULL if they can, and otherwise why not, until the next check. Each report of the worker's makes one too.
 */
const char *readiness_check(struct readiness *readiness);
