/* The kernel's parameters, in /proc/sys and in the file that sets them at boot. */
#pragma once

#include "system/tool.h"

const char *sysctl_read(struct call *call, const char *name);
bool sysctl_write(struct call *call, const char *name, const char *setting);
/* Each returns {name: value}. */
struct value *sysctl_list_running(struct call *call);
struct value *sysctl_list_file(struct call *call, const char *path);
NEVER_NULL const char *sysctl_default_file(void);

/* Where a parameter differs from the wanted value. */
struct sysctl_diff {
    bool in_kernel;
    bool in_file;
};

/* Reads the arguments name, value and config. With `apply`, it also sets the value in both places. */
bool sysctl_ensure(struct call *call, bool apply, struct sysctl_diff *diff);
