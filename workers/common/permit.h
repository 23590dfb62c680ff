/*
 * The ACL check of a job, a runner or a wheel function, and of every function that its arguments would have
 * it call.
 */
#pragma once

#include "auth/acl.h"

/* The lowest result that acl_decide gives the request, or any function that its arguments name. */
enum acl_result permit(const struct config *config, const struct caller *caller,
                       const struct acl_request *asked, struct error *err);
/*
 * Checks a target with a pattern for pillar values, since the set of minions that answer would reveal the
 * values.
 */
bool permit_target(struct arena *arena, const struct config *config, const struct caller *caller,
                   const struct value *type, const struct value *tgt, struct error *err);
