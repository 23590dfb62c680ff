/* Ordering states by their requisites and their `order`. */
#pragma once

#include "highstate/chunk.h"

/*
 * Each chunk comes after its requisites, and otherwise by its `order`. A cycle is an error. Returns their
 * low data, where a state that a prereq names also stands at the time of its test=True run.
 */
NEVER_NULL struct value *order_chunks(struct session *session, struct chunks chunks);

/* Of ordered chunks, those with that ID and all their requisites. */
struct chunks order_select(struct session *session, struct chunks chunks, const char *id);
