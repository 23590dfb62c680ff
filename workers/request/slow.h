/* Slow requests run in children, a few at a time, so that they hold up only each other. */
#pragma once

#include "workers/request/request.h"

/* Runs in the child. It may read the request, but must not use the handler's connections. */
typedef struct value *slow_work(const struct request *request, struct arena *arena, struct error *err);
/* Runs in the handler, and ends the request. `result` is NULL on failure, and lasts only for this call. */
typedef void slow_done(struct request *request, const struct value *result, const char *failure);

NEVER_NULL struct slow_lane *slow_lane_new(struct worker *worker);
/* Its requests fail. */
void slow_lane_free(struct slow_lane *slow);

void slow_run(struct request *request, double timeout, slow_work *work, slow_done *done);
