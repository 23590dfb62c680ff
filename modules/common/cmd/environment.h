/* The environment of an operator's command. */
#pragma once

#include "common/registry/call.h"

/* NAME=value, ending with NULL. With a `user`, it holds what that user's login shell sets. */
const char *const *environment_build(struct call *call, const char *user, const char *home);
