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
/* Their requests fail. */
void slow_queues_free(struct slow_queues *slow);

/* It fails if its sender goes, unless it has started and is of a kind that changes something. */
void slow_run(struct request *request, enum slow_kind kind, double timeout, slow_work *work, slow_done *done);
/*
 * The same, but requests with the same `work` and `key` have one child at a time. Those that came before it
 * started all get its result, and the others get the next one's.
 */
void slow_share(struct request *request, enum slow_kind kind, struct bytes key, double timeout,
                slow_work *work, slow_done *done);
