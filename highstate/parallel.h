/* A state that runs in a process of its own, while the run goes on. */
#pragma once

#include "highstate/chunk.h"

struct parallel;

/* As step_run. */
struct parallel *parallel_start(struct session *session, const struct chunk *chunk,
                                const struct value *changed, struct error *err);
/* The position of one whose process has ended; without `waits`, running.count if there is none. */
size_t parallel_first_ended(struct chunks running, bool waits);
/* Waits for its result, which has a `duration`. */
NEVER_NULL struct value *parallel_finish(struct session *session, const struct parallel *parallel);
