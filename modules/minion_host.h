/* A minion's pillar, and whether it is masterless: for the daemon and for brine-call alike. */
#pragma once

#include "common/registry/host.h"

/* Whether files and pillar come from this machine, and no master is used. */
bool minion_is_masterless(const struct config *config);

/* The request that asks a master for the pillar, and tells it the grains. */
struct value *minion_pillar_request(struct arena *arena, const struct config *config,
                                    const struct value *grains);

/* From the host's master, or without one from this machine's own roots. It blocks. */
struct value *minion_fetch_pillar(struct host *host, struct arena *arena, struct error *err);
