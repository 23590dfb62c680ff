/*
 * A kernel timer that a worker shares with its supervisor. The worker runs it while it is awake, and the
 * supervisor probes the worker whenever it goes off. So a hung worker is found, and a sleeping worker is left
 * alone.
 */
#pragma once

#include "common/config/config.h"

/* A descriptor, which is readable once the timer has gone off; or -1. */
int watchdog_new(struct error *err);
/* The timer expires twice in worker_hang_timeout. */
void watchdog_start(int watchdog, const struct config *config);
void watchdog_stop(int watchdog);
/* Whether the timer has expired since the last call. */
bool watchdog_has_gone_off(int watchdog);
