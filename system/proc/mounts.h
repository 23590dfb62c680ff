/* The mounted file systems, and how full they are. */
#pragma once

#include <sys/statvfs.h>

#include "common/base/error.h"
#include "common/value/value.h"

/* A list of {device, mountpoint, fstype, opts}, in the order in which they were mounted. */
struct value *mounts_list(struct arena *arena, struct error *err);
/* {mountpoint: the same}, of the mounts that no later mount covers. */
struct value *mounts_by_point(struct arena *arena, struct error *err);

/* As df counts, without the blocks that are reserved for root. To one decimal. */
double mounts_percent_used(const struct statvfs *space);
