/*
 * A long-lived Python process for an engine or a beacon, served from the loop. Its slow calls go to child
 * processes.
 */
#pragma once

#include "transport/ipc/ipc.h"
#include "workers/common/grains_pillar_copy.h"

struct python_child;

/*
 * `ended` is called at most once, from the loop, with words such as "it returned". The owner then frees it.
 */
struct python_child *python_child_new(struct worker *worker, const struct grains_pillar_copy *copy,
                                      void (*ended)(void *owner, const char *how), void *owner,
                                      struct error *err);
/* Python gets SIGTERM, and a moment to act on it. Its open calls fail. Takes NULL. */
void python_child_free(struct python_child *python_child);

/* Sends Python the current options, grains and pillar. */
void python_child_update(struct python_child *python_child);
/* For the operations in python/brinehost/main.py. */
NEVER_NULL struct ipc *python_child_ipc(const struct python_child *python_child);
