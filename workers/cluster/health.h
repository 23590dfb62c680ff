/* The files in cachedir/health, for probes. A failure to write one is logged, and stops nothing. */
#pragma once

#include "common/config/config.h"

/* Empties the directory, and leaves `startup`. */
bool health_start(const struct config *config, struct error *err);
void health_set_ready(const struct config *config, bool is_ready);
void health_touch_alive(const struct config *config);
