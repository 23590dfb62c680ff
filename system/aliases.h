/* Mail aliases: /etc/aliases, or the file that the setting aliases.file names. */
#pragma once

#include "system/tool.h"

/* {alias: target} */
struct value *aliases_read(struct call *call);
/* Whether an alias for this list of targets can be written. */
bool aliases_check(struct call *call, const char *name, const struct value *targets);
/* Sets the alias, or removes it if `target` is NULL. Runs newaliases if the file changed. */
bool aliases_replace(struct call *call, const char *name, const char *target);
