/* Sends the minion's grains and pillar, whenever they change, to the workers that keep a copy. */
#pragma once

#include "workers/jobs/grains_pillar.h"

struct grains_pillar_feed;

NEVER_NULL struct grains_pillar_feed *grains_pillar_feed_new(const struct grains_loader *loader,
                                                             const struct grains_pillar *data);
void grains_pillar_feed_free(struct grains_pillar_feed *feed);

/* The grains or the pillar may have changed. */
void grains_pillar_feed_changed(struct grains_pillar_feed *feed);
/* Serves a struct jobs_follow. */
void grains_pillar_feed_serve(struct grains_pillar_feed *feed, struct ipc_request *request);
