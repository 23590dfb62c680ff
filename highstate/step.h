/*
 * Running one state whose requisites are met: its slots, its conditions, its function, and further attempts.
 */
#pragma once

#include "highstate/chunk.h"

/* In a result that mod_watch gave. The run takes it out again. */
#define STEP_REACTED "__reacted__"

/*
 * `changed` lists the watched states that have changed, as "module: id". If there are any and the state
 * itself changes nothing, its module's mod_watch runs too.
 */
NEVER_NULL struct value *step_run(struct session *session, const struct chunk *chunk,
                                  const struct value *changed);
