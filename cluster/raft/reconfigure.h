/* The leader's changes to Raft's membership: one at a time, towards the members table and the options. */
#pragma once

#include "cluster/raft/members.h"

struct reconfigure {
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

/*
 * Makes the next change, if this member leads and one is due. Returns the member that it demoted for silence.
 */
const struct member *reconfigure_step(const struct reconfigure *reconfigure, struct members members);

bool reconfigure_is_unhealthy(const struct reconfigure *reconfigure, const struct member *member);
bool reconfigure_is_cooling_down(const struct reconfigure *reconfigure, const struct member *member);
/* Whether a majority of the other voters is alive, or a learner could take the last voter's place. */
bool reconfigure_can_spare(const struct reconfigure *reconfigure, struct members members,
                           const struct member *member);
