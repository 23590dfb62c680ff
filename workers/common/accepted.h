/* Cleaning up after minions whose keys are no longer accepted. */
#pragma once

#include "transport/ipc/ipc.h"

/* Has the publisher disconnect every minion without an accepted key, and the store forget it. */
void accepted_keep_only(const struct config *config, struct ipc *publisher, struct ipc *store);
