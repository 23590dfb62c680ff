/* Dropping the jobs that this member does not own, once all their owners hold them. */
#pragma once

#include "common/config/config.h"
#include "transport/rpc/cluster.h"

/* Returns the runner's result. `source` is kept with it for shed_last. */
struct value *shed_run(struct arena *arena, const struct config *config, struct cluster_shed order,
                       const char *source, struct error *err);
/* None if this member has never shed. */
struct value *shed_last(struct arena *arena, const struct config *config, struct error *err);

/* For another member's request to shed. */
struct value *shed_serve(struct arena *arena, const struct config *config, const struct value *body,
                         struct error *err);
/* For an owner: stores a batch that the sender is about to drop. */
struct value *shed_serve_handover(struct arena *arena, const struct config *config, const struct value *body,
                                  struct error *err);
