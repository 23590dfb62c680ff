/* The mine: results that minions leave with the master, for other minions to read. */
#pragma once

#include "store/database.h"

/*
 * An entry that only some minions may read is a map with these keys, `allow_tgt`, and perhaps
 * `allow_tgt_type`.
 */
#define MINE_GUARD "__saltmine_acl__"
#define MINE_GUARDED_DATA "__data__"

/* Takes {id, clear?, delete?, data?}, and does those three in that order. */
bool mine_change(struct database *database, const struct value *change, struct error *err);

/* {name: data} of one minion, for the operator. */
struct value *mine_of(struct database *database, struct arena *arena, const char *id, struct error *err);
