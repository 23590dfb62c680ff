/* The master's housekeeping: rotating keys, expiring jobs, forgetting deleted minions, presence events. */
#pragma once

#include "supervisor/worker.h"

struct upkeep;

NEVER_NULL struct upkeep *upkeep_new(struct worker *worker);
void upkeep_free(struct upkeep *upkeep);
/* Takes up a changed loop_interval. */
void upkeep_reloaded(struct upkeep *upkeep);
