/* Fetching a master's git remotes on their intervals, each in a child, so that a hung one delays nothing. */
#pragma once

#include <ev.h>

#include "common/config/config.h"

/* The first fetches start at once. All stops when `arena` is freed, and `config` must last until then. */
bool git_updater_start(struct arena *arena, struct ev_loop *loop, const struct config *config,
                       struct error *err);
