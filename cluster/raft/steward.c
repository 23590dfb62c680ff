#include "cluster/raft/steward.h"

/* A member that was heard within this many seconds is counted on. */
static const double ALIVE_WITHIN = 2;

enum {
    /* A learner this close to the leader's log will not hold up a commit. */
    CAUGHT_UP_WITHIN = 64,
};

static bool is_self(const struct steward *steward, const struct seat *seat)
{
    return seat->id == steward->replica->raft.id;
}

static double silence_of(const struct steward *steward, const struct seat *seat)
{
    return is_self(steward, seat) ? 0 : steward->silence(steward->owner, seat->name);
}

bool steward_is_unhealthy(const struct steward *steward, const struct seat *seat)
{
    return seat->votes && silence_of(steward, seat) > steward->voter_timeout;
}

static bool is_alive(const struct steward *steward, const struct seat *seat)
{
    double silence = silence_of(steward, seat);

    return silence <= ALIVE_WITHIN && silence <= steward->voter_timeout;
}

bool steward_is_cooling_down(const struct steward *steward, const struct seat *seat)
{
    struct arena *arena = arena_new();
    const struct value *when = ledger_get(arena, &steward->replica->ledger, DEMOTED_TABLE, seat->name);
    bool cooling = when && steward->unix_time < value_number(when, 0) + steward->demote_cooldown;

    arena_free(arena);
    return cooling;
}

bool steward_can_spare(const struct steward *steward, struct seats seats, const struct seat *seat)
{
    size_t voters = 0;
    size_t alive = 0;
    bool has_heir = false;

    for (const struct seat *other = seats.all; other < seats.all + seats.count; other++) {
        if (other == seat)
            continue;
        voters += other->votes;
        alive += other->votes && is_alive(steward, other);
        has_heir |= other->stage == STAGE_SERVING && is_alive(steward, other);
    }
    return !seat->votes || alive > voters / 2 || (!voters && has_heir);
}

static bool is_caught_up(const struct steward *steward, const struct seat *seat)
{
    const struct replica *replica = steward->replica;
    raft_index match = 0;

    raft_match_index(&replica->raft, seat->id, &match);
    return match >= replica->members_index && match + CAUGHT_UP_WITHIN >= replica->applied &&
           is_alive(steward, seat);
}

static size_t staying_voters(struct seats seats)
{
    size_t count = 0;

    for (size_t i = 0; i < seats.count; i++)
        count += seats.all[i].votes && seats.all[i].stage != STAGE_LEAVING;
    return count;
}

static void assign(const struct steward *steward, const struct seat *seat, int role)
{
    replica_assign(steward->replica, seat->id, seat->name, role);
}

/* Each of the steps below says whether it has acted. */

static bool hand_over(const struct steward *steward, struct seats seats)
{
    for (const struct seat *seat = seats.all; seat < seats.all + seats.count; seat++) {
        if (seat->votes && seat->stage != STAGE_LEAVING && is_caught_up(steward, seat)) {
            replica_hand_over(steward->replica, seat->id);
            return true;
        }
    }
    return false;
}

static bool follow_seats(const struct steward *steward, struct seats seats)
{
    for (const struct seat *seat = seats.all; seat < seats.all + seats.count; seat++) {
        const struct raft_server *listed = server_named(&steward->replica->members, seat->name);
        bool must_go = listed && (!seat->is_listed || seat->stage == STAGE_LEAVING);

        if (must_go && listed->id == steward->replica->raft.id) {
            if (hand_over(steward, seats))
                return true;
        } else if (must_go && steward_can_spare(steward, seats, seat)) {
            replica_assign(steward->replica, listed->id, seat->name, RAFT_SPARE);
            return true;
        } else if (!listed && seat->stage != STAGE_LEAVING) {
            assign(steward, seat, RAFT_STANDBY);
            return true;
        }
    }
    return false;
}

static bool promote(const struct steward *steward, struct seats seats)
{
    for (const struct seat *seat = seats.all; seat < seats.all + seats.count; seat++) {
        if (seat->is_listed && !seat->votes && seat->stage == STAGE_SERVING && is_caught_up(steward, seat) &&
            !steward_is_cooling_down(steward, seat)) {
            assign(steward, seat, RAFT_VOTER);
            return true;
        }
    }
    return false;
}

/* One that is silent, or else the last by name. */
static void demote_surplus(const struct steward *steward, struct seats seats)
{
    const struct seat *chosen = NULL;

    for (const struct seat *seat = seats.all; seat < seats.all + seats.count; seat++) {
        if (seat->votes && !is_self(steward, seat) && (!chosen || is_alive(steward, chosen)))
            chosen = seat;
    }
    if (chosen && steward_can_spare(steward, seats, chosen))
        assign(steward, chosen, RAFT_STANDBY);
}

static const struct seat *first_unhealthy(const struct steward *steward, struct seats seats)
{
    for (size_t i = 0; steward->replaces_voters && i < seats.count; i++) {
        if (steward_is_unhealthy(steward, &seats.all[i]))
            return &seats.all[i];
    }
    return NULL;
}

const struct seat *steward_act(const struct steward *steward, struct seats seats)
{
    if (!replica_may_reconfigure(steward->replica) || follow_seats(steward, seats))
        return NULL;

    const struct seat *unhealthy = first_unhealthy(steward, seats);
    size_t voters = staying_voters(seats);

    if (unhealthy && voters > steward->fewest_voters) {
        assign(steward, unhealthy, RAFT_STANDBY);
        return unhealthy;
    }
    /* At the floor, the learner comes in first, and the silent voter goes next. */
    if (steward->most_voters && voters > steward->most_voters)
        demote_surplus(steward, seats);
    else if (unhealthy || !steward->most_voters || voters < steward->most_voters)
        promote(steward, seats);
    return NULL;
}
