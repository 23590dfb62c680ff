/* Arguments that are worked out as their state runs: __slot__:salt:FUNCTION(ARGUMENTS)[.KEY][ ~ TEXT]. */
#pragma once

#include "highstate/session.h"

/* A copy of `low` with each slot filled: an argument, or an item of one that is a list or a map. */
struct value *slots_fill(struct session *session, const struct value *low, struct error *err);
