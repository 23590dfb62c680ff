/* The decision on a job, a runner or a wheel function, with all that its caller has told it to call. */
#pragma once

#include "store/access/decide.h"

/* The least that access_decide gives the deed, or any function that it would call by a name of the caller's.
 */
enum leave permit(const struct config *config, const struct caller *caller, const struct deed *deed,
                  struct error *err);
