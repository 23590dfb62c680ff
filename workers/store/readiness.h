/* The store's health check: it stores a return in a transaction that it rolls back. */
#pragma once

#include "store/writer.h"
#include "supervisor/worker.h"

struct readiness;

NEVER_NULL struct readiness *readiness_new(struct worker *worker, struct writer *writer);
void readiness_free(struct readiness *readiness);
/*
 * If a job or a return has failed for no fault of its own, later checks try that change, until it would
 * succeed.
 */
void readiness_note_failure(struct readiness *readiness, const char *op, const struct value *body,
                            const struct error *err);
/*
 * NULL if results can be stored, and otherwise why not, valid until the next check. Each metrics report
 * checks too.
 */
const char *readiness_check(struct readiness *readiness);
