/*
 * The grains and pillar keys that targets have named, for every minion, in this process's memory. A key is
 * read from the database once; after that, only for the minions whose data has changed.
 */
#pragma once

#include "common/target/target.h"
#include "store/database.h"

/* Brings the keys that the target names up to date. Call it within a transaction. */
bool minions_index_update(struct database *database, const struct target *target, struct error *err);
/* Fills in the subject's grains and pillar, with at least those keys. They last until the next update. */
void minions_index_find(struct target_subject *subject);
/* Gives the memory back if the index has grown too large to keep. */
void minions_index_trim(void);
