/* /etc/fstab, and mounting. */
#pragma once

#include "modules/exec/admin/sheet.h"
#include "modules/exec/admin/tool.h"

#define FSTAB_FILE OPTIONAL("config", PARAM_CSTRING, "'/etc/fstab'")
#define MOUNT_OPTIONS OPTIONAL("opts", PARAM_ANY, "'defaults'")
#define FSTAB_NUMBERS OPTIONAL("dump", PARAM_CSTRING, "'0'"), OPTIONAL("pass_num", PARAM_CSTRING, "'0'")

/* Its columns. */
enum {
    FSTAB_DEVICE,
    FSTAB_POINT,
    FSTAB_TYPE,
    FSTAB_OPTIONS,
    FSTAB_DUMP,
    FSTAB_PASS,
};

/* The words of a line, with \040 as a space; empty for a comment. */
NEVER_NULL struct value *fstab_row(const struct sheet *fstab, size_t number);
/*
 * Each edits the file that `config` names, unless `dry`. A row is known by its mount point, or swap by its
 * device. The first returns "present", "new" or "change"; the second "absent" or "removed".
 */
const char *fstab_set(struct call *call, const struct value *row, bool dry);
const char *fstab_remove(struct call *call, const char *point, const char *device, bool dry);

/* The argument `opts`, with commas. */
NEVER_NULL const char *mount_options(const struct call *call);
/* With `device`, `fstype`, `opts`, `mkmnt` and `user`. */
bool mount_now(struct call *call, const char *point, bool again);
/* {device: {type, size, used, priority}}. */
struct value *mount_swaps(struct call *call);
