/* A request for a minion's pillar, as a struct and as the load of _pillar. */
#pragma once

#include "common/registry/host.h"

/* Only `id` must be set. */
struct pillar_request {
    const char *id;
    const struct value *grains;
    const char *saltenv;
    const char *pillarenv;
    const struct value *override;   /* a map that wins over all else */
    const struct value *ext;        /* one more entry for ext_pillar, if on_demand_ext_pillar allows it */
    const struct value *extra_data; /* the options that pass_to_ext_pillars names */
    bool is_usual; /* with the environments of the minion's configuration, and not those of one job */
};

/* What a minion asks for unless a function says otherwise. */
struct pillar_request pillar_request_of(struct arena *arena, const struct config *config,
                                        const struct value *grains);

/* A copy with this machine's own saltenv and pillarenv where the request names none. */
struct pillar_request pillar_request_resolved(const struct config *config,
                                              const struct pillar_request *request);
/* Two resolved requests with equal results of this read the same environments. */
NEVER_NULL struct value *pillar_request_environments(struct arena *arena,
                                                     const struct pillar_request *request);

/* As the load of the command _pillar, and back. `id` is the verified sender's. */
struct value *pillar_request_write(struct arena *arena, const struct pillar_request *request);
struct pillar_request pillar_request_read(const char *id, const struct value *load);

/* The parts of `data` that a list of paths such as "a:b" leads to, each under its path. */
struct value *pillar_subtrees(struct arena *arena, const struct value *data, const struct value *paths);
