/* Giving up root. */
#pragma once

#include "common/base/error.h"

/* Takes the user's groups, gid and uid, for good. It does nothing for the user that it already is. */
bool user_become(const char *name, struct error *err);
/* The same, with `group` in place of the user's own gid unless it is NULL. */
bool user_become_in_group(const char *name, const char *group, struct error *err);
