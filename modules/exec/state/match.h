/* A highstate's top files and its custom modules, each of which depends on the other. */
#pragma once

#include "common/registry/call.h"
#include "highstate/session.h"

/* Sets session->matches, as they are once the custom modules have been fetched and the grains and pillar
 * follow. */
bool state_sync_and_match(struct call *call, struct session *session);
