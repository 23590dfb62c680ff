/*
 * A kernel timer that a worker shares with its supervisor. The worker runs it while it is awake, and the
 * supervisor probes the worker whenever it goes off. So one that hangs is found, and one that sleeps is left
 * alone.
 */
#pragma once

#include "common/config/config.h"

/* A descriptor, which is readable once the timer has gone off; or -1. */
int deadman_new(struct error *err);
/* It goes off twice in worker_hang_timeout. */
void deadman_start(int deadman, const struct config *config);
void deadman_stop(int deadman);
/* Since this was last asked. */
bool deadman_has_gone_off(int deadman);
