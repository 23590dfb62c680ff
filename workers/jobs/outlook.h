/* The grains, and each master's pillar: gathered before any fork, so that a job starts at once. */
#pragma once

#include "transport/ipc/ipc.h"

struct outlook;

/* `pillar` lasts only for this call. It is the last good one; if there has been none, it holds `_errors`. */
typedef void outlook_ready(void *context, const struct value *pillar);

/* `changed` is told of each new pillar. */
struct outlook *outlook_new(struct ev_loop *loop, const struct config *config, struct ipc *link,
                            outlook_ready *changed, void *owner, struct error *err);
/* Free the link first, so that no fetch is left out. */
void outlook_free(struct outlook *outlook);

const struct value *outlook_grains(const struct outlook *outlook);
/* The one that was fetched last, or NULL. */
const struct value *outlook_latest_pillar(const struct outlook *outlook);
/* The master whose pillar was fetched last, or NULL. */
const char *outlook_latest_master(const struct outlook *outlook);
/* On failure the old ones stay. */
bool outlook_reload_grains(struct outlook *outlook, struct error *err);

/*
 * Calls `ready` with a master's pillar: at once if there is one, or else when it has been fetched. With NULL
 * for `master`, it is the latest from any master, which is not waited for, or without masters the local
 * pillar.
 */
void outlook_with_pillar(struct outlook *outlook, const char *master, outlook_ready *ready, void *context);
/*
 * The same, after a fetch that starts after this call, and with that fetch's `_errors`. NULL fetches every
 * master's; `ready` may be NULL.
 */
void outlook_refresh_pillar(struct outlook *outlook, const char *master, outlook_ready *ready, void *context);
