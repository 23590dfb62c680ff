/* The master's housekeeping: rotating keys, expiring jobs, forgetting deleted minions, presence events. */
#pragma once

#include "supervisor/worker.h"

struct maintenance;

NEVER_NULL struct maintenance *maintenance_new(struct worker *worker);
void maintenance_free(struct maintenance *maintenance);
/* Takes up a changed loop_interval. */
void maintenance_reloaded(struct maintenance *maintenance);
