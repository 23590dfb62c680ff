/* How what is mounted at a point differs from a state's arguments. `mount` is from mounts_by_point. */
#pragma once

#include "system/tool.h"

bool mount_is_of(struct call *call, const struct value *mount, const char *device);
/* Gives whether something else is mounted there. It fails if what is wanted in its place does not exist. */
bool mount_is_other(struct call *call, const struct value *mount, bool *is_other);
/* The options that are not in force as they should be. `persisted` are those of its row in fstab, or "". */
NEVER_NULL struct value *mount_changed_options(const struct call *call, const struct value *mount,
                                               const char *persisted);
