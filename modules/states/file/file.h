/* The functions of the state module file, by the file that holds them.  */
#pragma once

#include "modules/states/common/report.h"
#include "system/file/backup.h"
#include "system/file/path.h"

typedef struct value *file_state(struct call *call);

/* managed.c and serialize.c */
file_state file_managed, file_serialize, file_decode, file_cached, file_not_cached;
/* directory.c, recurse.c, tidied.c and retention.c */
file_state file_directory, file_recurse, file_tidied, file_pruned, file_retention_schedule;
/* links.c */
file_state file_symlink, file_hardlink;
/* paths.c */
file_state file_absent, file_exists_state, file_missing, file_touch, file_copy, file_rename, file_mknod;
/* edits.c, append.c, keyvalue.c and patch.c */
file_state file_replace_state, file_line, file_comment, file_uncomment, file_blockreplace, file_accumulated;
file_state file_append, file_prepend, file_keyvalue, file_patch;
