/*
 * The grains and pillar on which an engine or a beacon calls functions. On a minion they follow the jobs
 * worker's.
 */
#pragma once

#include "common/registry/host.h"
#include "supervisor/worker.h"

struct grains_pillar_copy;

/* `changed`, which may be NULL, is called from the loop. */
NEVER_NULL struct grains_pillar_copy *grains_pillar_copy_new(struct worker *worker,
                                                             void (*changed)(void *owner), void *owner);
/* Takes NULL. */
void grains_pillar_copy_free(struct grains_pillar_copy *copy);

/* Each is NULL until it is known. A master's pillar is empty. */
const struct value *grains_pillar_copy_grains(const struct grains_pillar_copy *copy);
const struct value *grains_pillar_copy_pillar(const struct grains_pillar_copy *copy);

/*
 * For a child process, since it may block. Before the minion has a pillar, the host's is empty, or once a
 * fetch has failed holds `_errors`. But for a `function` of pillar.* it is fetched, which waits for a master.
 * `function` may be NULL.
 */
struct host *grains_pillar_copy_host(const struct grains_pillar_copy *copy, struct arena *arena,
                                     const char *function, struct error *err);
