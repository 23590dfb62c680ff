/* Mounting, unmounting, swap, and the names of devices. */
#pragma once

#include "system/tool.h"

#define MOUNT_OPTIONS OPTIONAL("opts", PARAM_ANY, "'defaults'")

/* Whether it is UUID=…, LABEL=… or the like. */
bool mount_is_tag(const char *name);
/*
 * As the kernel names it: without links, and for a tag the device itself. What is not found stays as it is.
 */
NEVER_NULL const char *mount_real_device(struct call *call, const char *name);
/* Its UUID, LABEL, PARTUUID or PARTLABEL, or NULL. */
const char *mount_device_tag(struct call *call, const char *device, const char *tag);
bool mount_is_bind(struct arena *arena, const char *options);

/* The argument `opts`, with commas. */
NEVER_NULL const char *mount_options(const struct call *call);
/* As tool_check_path, for a mount point or a device. What is no absolute path passes. */
bool mount_check_path(struct call *call, const char *user, const char *path);
/* Mounts, or remounts if `again`. Reads the arguments `device`, `fstype`, `opts`, `mkmnt` and `user`. */
bool mount_now(struct call *call, const char *point, bool again);
/* Unmounts. Reads the argument `user`. */
bool mount_undo(struct call *call, const char *point, bool lazy);
/* {device: {type, size, used, priority}}. */
struct value *mount_swaps(struct call *call);
