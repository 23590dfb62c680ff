/* The configuration of brine-api and brine-syndic, which derives from the master's and the minion's. */
#pragma once

#include "common/config/config.h"
#include "common/config/files.h"

#define PAM_SERVICE_OPTION "auth.pam.service"

/* "master", "minion", "api" or "syndic". */
const char *daemon_name(const struct config *config);

/* For a syndic: the settings of the master that it runs beside. */
const struct value *syndic_lower_values(const struct config *config);

/* For config.c: `source`'s overrides, over those that make its role's options the companion's. */
struct value *companion_overrides(struct arena *arena, const struct config_source *source,
                                  const struct config_files *files, struct error *err);
enum companion companion_of(const struct value *values);
