/* onlyif, unless, creates, check_cmd, and the option global_state_conditions. */
#pragma once

#include "highstate/session.h"

/*
 * NULL if the state is to run. Otherwise its result: it is not needed, or a condition could not be checked.
 */
struct value *condition_holds_back(struct session *session, const struct value *low);
/* The same, for the conditions that the option sets for that state function. */
struct value *condition_global_holds_back(struct session *session, const char *module, const char *function);

/* Lets check_cmd decide a result. */
void condition_check_result(struct session *session, const struct value *low, struct value *result);
