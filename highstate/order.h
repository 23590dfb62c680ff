/* The order in which states run. */
#pragma once

#include "highstate/chunk.h"

/*
 * Each chunk comes after those that it needs, and otherwise by its `order`. A cycle is an error.
 * Returns their low data, where a state that a prereq names also stands at the time of its dry run.
 */
NEVER_NULL struct value *order_chunks(struct session *session, struct chunks chunks);

/* Of ordered chunks, those with that ID and all that they need. */
struct chunks order_select(struct session *session, struct chunks chunks, const char *id);
