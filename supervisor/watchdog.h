/*
 * A kernel timer that a worker shares with its supervisor. The worker runs it while it is awake, and the
 * supervisor probes the worker whenever it goes off. So one that hangs is found, and one that sleeps is left
 * alone.
 */
#pragma once

#include "common/config/config.h"

/* A descriptor, which is readable once the timer has gone off; or -1. */
int watchdog_new(struct error *err);
/* It goes off twice in worker_hang_timeout. */
void watchdog_start(int watchdog, const struct config *config);
void watchdog_stop(int watchdog);
/* Since this was last asked. */
bool watchdog_has_gone_off(int watchdog);
