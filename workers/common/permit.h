/* The decision on a job, a runner or a wheel function, with all that its caller has told it to call. */
#pragma once

#include "auth/acl.h"

/* The least that acl_decide gives the request, or any function that it would call by a name of the caller's.
 */
enum acl_result permit(const struct config *config, const struct caller *caller,
                       const struct acl_request *asked, struct error *err);
/* Who answers to a pattern for pillar values, or that it is refused, tells whether the guess was right. */
bool permit_target(struct arena *arena, const struct config *config, const struct caller *caller,
                   const struct value *type, const struct value *tgt, struct error *err);
