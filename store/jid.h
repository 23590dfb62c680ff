/* Job ids: the time in UTC, as YYYYMMDDhhmmssffffff. */
#pragma once

#include "common/base/arena.h"

enum {
    JID_MAKERS = 32,
    JID_SLOTS = 32,
};

/* Later than any that this process has made. Processes with different `maker` numbers never make the same. */
char *jid_new(struct arena *arena, size_t maker);
/* The same, and never one that a member of the cluster with another slot makes. */
char *jid_new_at(struct arena *arena, size_t maker, size_t slot);

/*
 * Whether a peer may name a job so. Clients choose their own ids, which become parts of tags and file names.
 */
bool jid_valid(struct bytes jid);

/* "2026, Jan 31 23:59:59.000000", or "" for an id that is no time. */
const char *jid_start_time(struct arena *arena, const char *jid);
