/* Each master's pillar: fetched before any fork, so that a job starts at once. A failed fetch is repeated. */
#pragma once

#include "transport/ipc/ipc.h"
#include "workers/jobs/gatherer.h"

struct outlook;

/* `pillar` lasts only for this call. It is the last good one; if there has been none, it holds `_errors`. */
typedef void outlook_ready(void *context, const struct value *pillar);

struct outlook_events {
    outlook_ready *changed;                           /* a new pillar has come */
    void (*fetched)(void *owner, const char *master); /* a fetch has ended, well or not */
};

NEVER_NULL struct outlook *outlook_new(struct worker *worker, struct ipc *link,
                                       const struct gatherer *gatherer, const struct outlook_events *events,
                                       void *owner);
/* Stop it, then free the link, so that no fetch is left out, and then free it. */
void outlook_stop(struct outlook *outlook);
void outlook_free(struct outlook *outlook);
/* No fetch begins before that. */
void outlook_grains_ready(struct outlook *outlook);

/*
 * In each of these, a NULL `master` means the one whose pillar was fetched last, or without masters the local
 * pillar.
 */

/* The last good one; if there has been none, one with `_errors`, which may be from `arena`. */
NEVER_NULL const struct value *outlook_pillar(const struct outlook *outlook, struct arena *arena,
                                              const char *master);
/* Whether one has come. */
bool outlook_has_pillar(const struct outlook *outlook, const char *master);
/* Whether none has come, and a fetch has failed. */
bool outlook_has_failed(const struct outlook *outlook);
/* The master whose pillar was fetched last, or NULL. */
const char *outlook_latest_master(const struct outlook *outlook);

/* Sees to it that a fetch is under way, unless one has come. */
void outlook_want_pillar(struct outlook *outlook, const char *master);
/*
 * Calls `ready`, which may be NULL, after a fetch that starts after this call, and with that fetch's
 * `_errors`. NULL fetches every master's.
 */
void outlook_refresh_pillar(struct outlook *outlook, const char *master, outlook_ready *ready, void *context);
