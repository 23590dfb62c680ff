/* Devices' names, mounting and swapping, for the mount functions and states. */
#pragma once

#include "system/tool.h"

#define MOUNT_OPTIONS OPTIONAL("opts", PARAM_ANY, "'defaults'")

/* UUID=… and its kin. */
bool mount_is_tag(const char *name);
/* As the kernel names it: without links, and for a tag the device itself. What is not found stays as it is.
 */
NEVER_NULL const char *mount_real_device(struct call *call, const char *name);
/* Its UUID, LABEL, PARTUUID or PARTLABEL, or NULL. */
const char *mount_device_tag(struct call *call, const char *device, const char *tag);
bool mount_is_bind(struct arena *arena, const char *options);

/* The argument `opts`, with commas. */
NEVER_NULL const char *mount_options(const struct call *call);
/* As tool_check_path, for a mount point or a device. What is no absolute path passes. */
bool mount_check_path(struct call *call, const char *user, const char *path);
/* With `device`, `fstype`, `opts`, `mkmnt` and `user`. */
bool mount_now(struct call *call, const char *point, bool again);
/* With `user`. */
bool mount_undo(struct call *call, const char *point, bool lazy);
/* {device: {type, size, used, priority}}. */
struct value *mount_swaps(struct call *call);
