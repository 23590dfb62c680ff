/* The settings cmd_whitelist_glob and cmd_blacklist_glob. */
#pragma once

#include "common/registry/module.h"

/* The lists are for what a caller asks, however indirectly, and not for the state tree's own commands. */
bool command_check_permitted(struct call *call, const char *line, bool through_shell);
/* The words of a command that a function outside `cmd` is given in that parameter, if the lists allow it. */
struct value *command_split_permitted(struct call *call, const char *param);
