/*
 * This member's events, on their way to the other members' buses. Each is kept until all have confirmed it.
 */
#pragma once

#include "workers/cluster/cluster.h"

NEVER_NULL struct feed *feed_new(struct cluster *cluster);
void feed_free(struct feed *feed);
/* Sends what has come since the last turn of the loop. */
void feed_tick(struct feed *feed);
/* Where the events end now. */
uint64_t feed_mark(const struct feed *feed);
/*
 * Whether a member that is taking events still lacks many of those before the mark, so that more might be
 * lost.
 */
bool feed_is_behind(const struct feed *feed, uint64_t mark);
/* For a peer: takes {epoch, first, events}. */
void feed_serve_events(void *owner, struct ipc_request *request);
