/* The grains and pillar on which an engine or a beacon calls functions. On a minion they follow the jobs
 * worker's. */
#pragma once

#include "common/registry/host.h"
#include "supervisor/worker.h"

struct viewpoint;

/* `changed`, which may be NULL, is called from the loop. */
NEVER_NULL struct viewpoint *viewpoint_new(struct worker *worker, void (*changed)(void *owner), void *owner);
/* Takes NULL. */
void viewpoint_free(struct viewpoint *viewpoint);

/* Each is NULL until it is known. A master's pillar is empty. */
const struct value *viewpoint_grains(const struct viewpoint *viewpoint);
const struct value *viewpoint_pillar(const struct viewpoint *viewpoint);

/*
 * For a child process, since it may block. Before the minion has a pillar, the host's is empty, or once a
 * fetch has failed holds `_errors`. But for a `function` of pillar.* it is fetched, which waits for a master.
 * `function` may be NULL.
 */
struct host *viewpoint_host(const struct viewpoint *viewpoint, struct arena *arena, const char *function,
                            struct error *err);
