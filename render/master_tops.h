/* The option master_tops: sources that give a minion SLS files, beside those of the top file. */
#pragma once

#include "common/registry/host.h"

/* {saltenv: [names]}, for the minion whose options, with its `id` and `grains`, are `opts`. */
struct value *master_tops_gather(struct arena *arena, struct host *host, const struct value *opts,
                                 struct error *err);
bool master_tops_has_source(struct arena *arena, struct host *host, const char *name);
