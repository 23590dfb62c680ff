/* Engines and beacons that keep a copy of the minion's grains and pillar, and wait to hear of a change. */
#pragma once

#include "transport/ipc/ipc.h"

struct followers;

NEVER_NULL struct followers *followers_new(void);
void followers_free(struct followers *followers);

/* Either may be NULL, for one that has not changed. */
void followers_update(struct followers *followers, const struct value *grains, const struct value *pillar);
/* Takes {seen?}, and replies {version, grains, pillar?} once the version is another than that. */
void followers_serve(struct followers *followers, struct ipc_request *request);
