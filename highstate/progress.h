/* Reporting a run's progress: in the log, on a terminal, and in Salt's events. */
#pragma once

#include "highstate/chunk.h"

/* A step is {id, fun, number, total}, and once the state has ended also {outcome, duration}. */
void progress_tell(struct session *session, const struct chunk *chunk, size_t total);
/* For `fire_event` and state_events, once it has its result. */
void progress_fire_event(struct session *session, const struct chunk *chunk, size_t total);
