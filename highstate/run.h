/* Running ordered chunks, each as its requisites say. */
#pragma once

#include "highstate/chunk.h"

/* {tag: result}. */
NEVER_NULL struct value *run_chunks(struct session *session, struct chunks chunks);
/* Whether a state failed, other than one that an `onfail` with `onfail_stop: False` took care of. */
bool run_has_failed(struct arena *arena, struct chunks chunks, const struct value *results);
