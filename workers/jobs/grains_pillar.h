/* Each master's pillar: fetched before any fork, so that a job starts at once. A failed fetch is repeated. */
#pragma once

#include "transport/ipc/ipc.h"
#include "workers/jobs/grains_loader.h"

struct grains_pillar;

/* `pillar` lasts only for this call. It is the last good one; if there has been none, it holds `_errors`. */
typedef void grains_pillar_ready(void *context, const struct value *pillar);

struct grains_pillar_events {
    grains_pillar_ready *changed;                     /* a new pillar has come */
    void (*fetched)(void *owner, const char *master); /* a fetch has ended, well or not */
};

NEVER_NULL struct grains_pillar *grains_pillar_new(struct worker *worker, struct ipc *link,
                                                   const struct grains_loader *loader,
                                                   const struct grains_pillar_events *events, void *owner);
/* Call grains_pillar_stop, free the link, which ends the fetches, and then call grains_pillar_free. */
void grains_pillar_stop(struct grains_pillar *data);
void grains_pillar_free(struct grains_pillar *data);
/* No fetch begins before this call. */
void grains_pillar_grains_ready(struct grains_pillar *data);

/*
 * In each of these, a NULL `master` means the one whose pillar was fetched last, or without masters the local
 * pillar.
 */

/* The last good pillar; if there has been none, a pillar with `_errors`, which may be from `arena`. */
NEVER_NULL const struct value *grains_pillar_pillar(const struct grains_pillar *data, struct arena *arena,
                                                    const char *master);
/* Whether a pillar has come. */
bool grains_pillar_has_pillar(const struct grains_pillar *data, const char *master);
/* Whether no pillar has come, and a fetch has failed. */
bool grains_pillar_has_failed(const struct grains_pillar *data);
/* The master whose pillar was fetched last, or NULL. */
const char *grains_pillar_latest_master(const struct grains_pillar *data);

/* Starts a fetch, unless a pillar has come or a fetch is under way. */
void grains_pillar_want_pillar(struct grains_pillar *data, const char *master);
/*
 * Calls `ready`, which may be NULL, after a fetch that starts after this call, and with that fetch's
 * `_errors`. NULL fetches every master's.
 */
void grains_pillar_refresh_pillar(struct grains_pillar *data, const char *master, grains_pillar_ready *ready,
                                  void *context);
