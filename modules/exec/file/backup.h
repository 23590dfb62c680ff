/* The copies that `backup: minion` keeps of replaced files, under cachedir/file_backup. */
#pragma once

#include "common/registry/call.h"

bool backup_keep(struct call *call, const char *path);

/* The functions of the module file. */
struct value *backup_list(struct call *call);
struct value *backup_restore(struct call *call);
struct value *backup_delete(struct call *call);
