/* The leader's care of Raft's membership: one change at a time, towards the seats and the options. */
#pragma once

#include "cluster/raft/seats.h"

struct steward {
    struct replica *replica;
    size_t most_voters; /* 0 for no limit */
    size_t fewest_voters;
    bool replaces_voters;
    double voter_timeout;
    double demote_cooldown;
    double unix_time;
    /* For how many seconds that member has not been heard. */
    double (*silence)(void *owner, const char *name);
    void *owner;
};

/* Makes the next change, if this member leads and one is due. Returns the seat that it demoted for silence.
 */
const struct seat *steward_act(const struct steward *steward, struct seats seats);

bool steward_is_unhealthy(const struct steward *steward, const struct seat *seat);
bool steward_is_cooling_down(const struct steward *steward, const struct seat *seat);
/* Whether a majority of the other voters is alive, or a learner could take the last voter's place. */
bool steward_can_spare(const struct steward *steward, struct seats seats, const struct seat *seat);
