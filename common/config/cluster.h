/* Checking a master's cluster options, and the paths and names that derive from them. */
#pragma once

#include "common/config/files.h"

/* Where the minions' keys are, and a cluster's own. */
const char *config_keys_dir(const struct config *config);
/* What the other members call the master with that id. */
const char *config_member_name(struct arena *arena, const char *id);

/* For config.c: checks the options against each other, and fills in those that are derived. */
bool config_resolve_cluster(const struct config *config, const struct config_files *files,
                            struct value *values, struct error *err);
