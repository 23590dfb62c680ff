/*
 * A daemon's worker slots: the workers that it needs, and the instances (engines) that its configuration
 * lists.
 */
#pragma once

#include "supervisor/worker_slot.h"

/* `kinds` ends with {0}. */
void worker_set_add_needed(struct worker_set *slots, const struct worker_slot_context *context,
                           const struct worker_kind *kinds);

/* Whether the instances can be read from that configuration. */
bool worker_set_check(const struct worker_kind *kinds, const struct config *config, struct error *err);
/*
 * Starts new instances, replaces instances whose settings have changed, and stops any that are no longer
 * listed.
 */
bool worker_set_match_instances(struct worker_set *slots, const struct worker_slot_context *context,
                                const struct worker_kind *kinds, struct error *err);

struct worker_slot *worker_set_find(const struct worker_set *slots, const char *name);
void worker_set_remove(struct worker_set *slots, struct worker_slot *slot);
