/* /etc/fstab, as fstab(5) describes it. */
#pragma once

#include "system/line_file.h"
#include "system/tool.h"

#define FSTAB_FILE OPTIONAL("config", PARAM_CSTRING, "'/etc/fstab'")
#define FSTAB_NUMBERS OPTIONAL("dump", PARAM_CSTRING, "'0'"), OPTIONAL("pass_num", PARAM_CSTRING, "'0'")
#define FSTAB_MATCH_ON OPTIONAL("match_on", PARAM_ANY, "'auto'")

/* Its columns. */
enum {
    FSTAB_DEVICE,
    FSTAB_POINT,
    FSTAB_TYPE,
    FSTAB_OPTIONS,
    FSTAB_DUMP,
    FSTAB_PASS,
    FSTAB_COLUMNS,
};

/* With the characters that \040 and its like stand for. As in Salt, an argument may also have "\ ". */
NEVER_NULL const char *fstab_unescaped(struct arena *arena, const char *text);
/* The columns of a line, unescaped and with those that are left out filled in; empty for a comment. */
NEVER_NULL struct value *fstab_row(const struct line_file *fstab, size_t number);

/* What follows is about the file that `config` names, and reads `match_on` and `not_change` if they exist. */

/* The row that fstab_set would replace with `row`, or an empty one. */
struct value *fstab_find(struct call *call, const struct value *row);
/* Returns "present", "new" or "change". */
const char *fstab_set(struct call *call, const struct value *row, bool test);
/* Returns "absent" or "removed". `device` may be NULL, except for swap. */
const char *fstab_remove(struct call *call, const char *point, const char *device, bool test);
