/* Checking and applying the options that set limits. */
#pragma once

#include "common/config/config.h"

/* False for one that is outside its range. */
bool config_check_limits(const struct config *config, struct error *err);
/* Makes them those of this process's parsers. */
void config_apply_limits(const struct config *config);
