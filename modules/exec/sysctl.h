/* The kernel's parameters. */
#pragma once

#include "system/tool.h"

/* Where a parameter differs from a value. */
struct sysctl_gap {
    bool in_kernel;
    bool in_file;
};

/* Takes the arguments name, value and config. With `apply`, it also closes the gap. */
bool sysctl_ensure(struct call *call, bool apply, struct sysctl_gap *gap);
