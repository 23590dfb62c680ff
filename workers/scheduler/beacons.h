/* Has each configured beacon poll when it is due, and sends on what it reports. */
#pragma once

#include "supervisor/worker.h"

struct beacons;

NEVER_NULL struct beacons *beacons_new(struct worker *worker);
void beacons_free(struct beacons *beacons);

/* Takes Salt's `beacons`. An unchanged beacon keeps its state; a faulty beacon is logged and left out. */
void beacons_set(struct beacons *beacons, const struct value *entries);
/* Whether beacons_set would take this entry. */
bool beacons_check(struct arena *arena, const struct config *config, const char *name,
                   const struct value *entry, struct error *err);
