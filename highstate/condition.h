/* onlyif, unless, creates and check_cmd. */
#pragma once

#include "highstate/session.h"

/* NULL if the state is to run. Otherwise its result: it is not needed, or a condition could not be checked.
 */
struct value *condition_holds_back(struct session *session, const struct value *low);

/* Lets check_cmd decide a result. */
void condition_check_result(struct session *session, const struct value *low, struct value *result);
