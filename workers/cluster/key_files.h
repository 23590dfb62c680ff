/*
 * Making the directories of keys follow the replicated state, a few files at a time, so that no heartbeat
 * waits for them.
 */
#pragma once

#include "store/pki/keys.h"
#include "workers/cluster/cluster.h"

NEVER_NULL struct key_files *key_files_new(struct cluster *cluster);
void key_files_free(struct key_files *key_files);

/*
 * No file is written before this call: on a shared disk, a stale replicated state would undo the other
 * members' work.
 */
void key_files_start(struct key_files *key_files);
void key_files_note_changes(struct key_files *key_files);
/* Does some of what is due. A failure ends the worker. */
void key_files_work(struct key_files *key_files);
bool key_files_has_work(const struct key_files *key_files);
/* Whether it has started, and has no work. */
bool key_files_is_current(const struct key_files *key_files);

/* The key in that file, which is the replicated state's or was put there by hand; or NULL. */
const struct value *key_files_read(struct key_files *key_files, struct arena *arena, enum key_state state,
                                   const char *id);
/* Puts back the files of that id which were changed by hand. */
void key_files_repair(struct key_files *key_files, const char *id);
