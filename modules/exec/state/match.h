/* Matching the top files and syncing custom modules for a highstate. Each depends on the other. */
#pragma once

#include "common/registry/call.h"
#include "highstate/session.h"

/*
 * Sets session->matches, as they are once the custom modules have been fetched and the grains and pillar
 * follow.
 */
bool state_sync_and_match(struct call *call, struct session *session);
/* For a run that syncs nothing else: fetches the custom grains if this minion never has. */
bool state_sync_first_grains(struct call *call, struct session *session);
