/* Shell patterns as Python's fnmatch takes them. */
#pragma once

#include "common/base/bytes.h"

/* `*`, `?`, `[a-z]` and `[!a-z]`, by characters. A slash, a leading dot and a backslash are not special. */
bool glob_matches(struct bytes pattern, struct bytes text);
/* Whether `pattern` could match anything but itself. */
bool glob_has_wildcards(struct bytes pattern);
