/* Importing a Salt master's minion data cache from cachedir: grains, pillars and mines. */
#pragma once

#include "store/database.h"

/*
 * Imports the data of each accepted minion, if the database has never held any minion's data. A file that
 * cannot be read is logged and passed over.
 */
bool salt_cache_adopt(struct database *database, const struct config *config, struct error *err);
