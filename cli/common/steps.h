/* Showing each state of a run as it starts and ends, on a terminal. */
#pragma once

#include "common/value/value.h"

/* Whether a person is watching both of the outputs. */
bool steps_are_wanted(void);
/* A step as highstate/progress.h has it. `minion` may be NULL. */
void steps_show(const char *minion, const struct value *step);
/* Takes away the line of a state that has only started, before something else is printed. */
void steps_make_room(void);
