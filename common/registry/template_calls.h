/* The functions that a caller's template would call, as far as that can be told without rendering it. */
#pragma once

#include "common/value/value.h"

/*
 * Appends the functions and states that the text names. True if it can reach nothing else: it has no tags,
 * and its expressions hold only literals, grains, pillar, a few filters and those calls.
 */
bool template_calls(struct bytes text, struct value *names);
