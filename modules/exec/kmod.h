/* Kernel modules, for the functions and the states. */
#pragma once

#include "system/tool.h"

/* Each takes a name with dashes or underscores. One that is built into the kernel counts as loaded. */
bool kmod_is_loaded(struct call *call, const char *name);
bool kmod_set_loaded(struct call *call, const char *name, bool loaded);
/* Whether it is loaded at boot. Sets `changed`, and unless `test` saves. A removed line becomes a comment if
 * `comments`. */
bool kmod_set_persistent(struct call *call, const char *name, bool persistent, bool comments, bool test,
                         bool *changed);
