/*
 * Slots: arguments that are worked out as their state runs, written __slot__:salt:FUNCTION(ARGUMENTS)[.KEY][
 * ~ TEXT].
 */
#pragma once

#include "highstate/session.h"

/* A copy of `value` with each slot in it filled, at any depth. */
struct value *slots_fill(struct session *session, const struct value *value, struct error *err);
/* The same for low data, but for its ID and its conditions, which are left as they are. */
struct value *slots_fill_low(struct session *session, const struct value *low, struct error *err);
