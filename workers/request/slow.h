/* Slow requests run in children, a few of each kind at a time, so that they hold up only their own kind. */
#pragma once

#include "workers/request/request.h"

enum slow_kind {
    SLOW_PILLAR,
    SLOW_TOPS,
    SLOW_HASH,
    SLOW_CHECKOUT,
    SLOW_LISTING,
    SLOW_TRANSFER,
    SLOW_LOOKUP,
    SLOW_MINE,
    SLOW_RUNNER,
    SLOW_KEY,
    SLOW_KINDS,
};

/* Room for several questions to a member that does not answer. */
#define SLOW_LOOKUP_SECONDS 120.0

/* Runs in the child. It may read the request, but must not use the handler's connections. */
typedef struct value *slow_work(const struct request *request, struct arena *arena, struct error *err);
/* Runs in the handler, and ends the request. `result` is NULL on failure, and lasts only for this call. */
typedef void slow_done(struct request *request, const struct value *result, const char *failure);

NEVER_NULL struct slow_queues *slow_queues_new(struct worker *worker);
/* The waiting requests fail. */
void slow_queues_free(struct slow_queues *slow);

/*
 * The request fails if its sender goes, unless its work has started and is of a kind that changes something.
 */
void slow_run(struct request *request, enum slow_kind kind, double timeout, slow_work *work, slow_done *done);
/*
 * As slow_run, but requests with the same `work` and `key` have one child at a time. Requests that came
 * before the child started get its result, and later requests get the next child's.
 */
void slow_share(struct request *request, enum slow_kind kind, struct bytes key, double timeout,
                slow_work *work, slow_done *done);
