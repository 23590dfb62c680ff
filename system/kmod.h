/* Kernel modules: loading them now, and at boot. A name may have dashes or underscores. */
#pragma once

#include "system/tool.h"

/* The name with underscores, as the kernel and these lists have it. */
NEVER_NULL const char *kmod_canonical(struct arena *arena, const char *name);
struct value *kmod_list_loaded(struct call *call);
struct value *kmod_list_persistent(struct call *call);
struct value *kmod_list_available(struct call *call);

/* A module that is built into the kernel counts as loaded. */
bool kmod_is_loaded(struct call *call, const char *name);
bool kmod_set_loaded(struct call *call, const char *name, bool loaded);
/*
 * Adds the module to the list for boot, or removes it; with `comments`, by commenting its line out. Sets
 * `changed`, and saves unless `test`.
 */
bool kmod_set_persistent(struct call *call, const char *name, bool persistent, bool comments, bool test,
                         bool *changed);
