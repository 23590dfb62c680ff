/* Making the folders of keys follow the ledger, a few files at a time, so that no heartbeat waits for them.
 */
#pragma once

#include "store/pki/keys.h"
#include "workers/cluster/cluster.h"

NEVER_NULL struct mirror *mirror_new(struct cluster *cluster);
void mirror_free(struct mirror *mirror);

/* Until then it does nothing: on a shared disk, a stale ledger would undo what the others have done. */
void mirror_start(struct mirror *mirror);
void mirror_note_changes(struct mirror *mirror);
/* Does some of what is due. A failure ends the worker. */
void mirror_work(struct mirror *mirror);
bool mirror_has_work(const struct mirror *mirror);
/* Whether it has started, and has no work. */
bool mirror_is_current(const struct mirror *mirror);

/* The key in that file, which is the ledger's or was put there by hand; or NULL. */
const struct value *mirror_read(struct mirror *mirror, struct arena *arena, enum key_state state,
                                const char *id);
/* Puts back the files of that id which were changed by hand. */
void mirror_repair(struct mirror *mirror, const char *id);
