/* Workers that keep a copy of the minion's grains and pillar, and wait to hear of a change. */
#pragma once

#include "workers/jobs/outlook.h"

struct followers;

NEVER_NULL struct followers *followers_new(const struct gatherer *gatherer, const struct outlook *outlook);
void followers_free(struct followers *followers);

/* The grains or the pillar may have changed. */
void followers_tell(struct followers *followers);
/*
 * Takes {seen}, and replies {version, grains, pillar?, failed_pillar?} once the grains are ready and the
 * version is another than that. None is 0.
 */
void followers_serve(struct followers *followers, struct ipc_request *request);
