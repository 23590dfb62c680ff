/* A Python that stays, for an engine or a beacon, and is served from the loop. Its slow calls go to children.
 */
#pragma once

#include "transport/ipc/ipc.h"
#include "workers/common/viewpoint.h"

struct resident;

/* `ended` is called at most once, from the loop, with words such as "it returned". The owner then frees it.
 */
struct resident *resident_new(struct worker *worker, const struct viewpoint *viewpoint,
                              void (*ended)(void *owner, const char *how), void *owner, struct error *err);
/* Python gets SIGTERM, and a moment to act on it. Its open calls fail. Takes NULL. */
void resident_free(struct resident *resident);

/* Tells it the options, grains and pillar as they are now. */
void resident_update(struct resident *resident);
/* For the operations in python/brinehost/main.py. */
NEVER_NULL struct ipc *resident_ipc(const struct resident *resident);
