/* The copies that `backup: minion` keeps of replaced files, under cachedir/file_backup. */
#pragma once

#include "common/registry/call.h"

/* By the argument `backup` where that names a mode, or else by the option backup_mode. */
bool backup_is_wanted(const struct call *call);
/*
 * If a backup is wanted, keeps a copy of the file that `path` leads to. Call it before overwriting any file.
 */
bool backup_before_change(struct call *call, const char *path);
/* The same for what is to be replaced by name: nothing for a link, and each file of a directory. */
bool backup_before_replacing(struct call *call, const char *path);

bool backup_keep(struct call *call, const char *path);
/* For content that Brine gets from a program. */
bool backup_keep_text(struct call *call, const char *path, struct bytes text);

/* file.list_backups, file.restore_backup and file.delete_backup. */
struct value *backup_list(struct call *call);
struct value *backup_restore(struct call *call);
struct value *backup_delete(struct call *call);
