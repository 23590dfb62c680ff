#include "cluster/raft/reconfigure.h"

/* A member that was heard within this many seconds is counted on. */
static const double ALIVE_WITHIN = 2;

enum {
    /* A learner this close to the leader's log will not hold up a commit. */
    CAUGHT_UP_WITHIN = 64,
};

static bool is_self(const struct reconfigure *reconfigure, const struct member *member)
{
    return member->id == reconfigure->replica->raft.id;
}

static double silence_of(const struct reconfigure *reconfigure, const struct member *member)
{
    return is_self(reconfigure, member) ? 0 : reconfigure->silence(reconfigure->owner, member->name);
}

bool reconfigure_is_unhealthy(const struct reconfigure *reconfigure, const struct member *member)
{
    return member->votes && silence_of(reconfigure, member) > reconfigure->voter_timeout;
}

static bool is_alive(const struct reconfigure *reconfigure, const struct member *member)
{
    double silence = silence_of(reconfigure, member);

    return silence <= ALIVE_WITHIN && silence <= reconfigure->voter_timeout;
}

bool reconfigure_is_cooling_down(const struct reconfigure *reconfigure, const struct member *member)
{
    struct arena *arena = arena_new();
    const struct value *when = kv_get(arena, &reconfigure->replica->kv, DEMOTED_TABLE, member->name);
    bool cooling = when && reconfigure->unix_time < value_number(when, 0) + reconfigure->demote_cooldown;

    arena_free(arena);
    return cooling;
}

bool reconfigure_can_spare(const struct reconfigure *reconfigure, struct members members,
                           const struct member *member)
{
    size_t voters = 0;
    size_t alive = 0;
    bool has_successor = false;

    for (const struct member *other = members.all; other < members.all + members.count; other++) {
        if (other == member)
            continue;
        voters += other->votes;
        alive += other->votes && is_alive(reconfigure, other);
        has_successor |= other->stage == STAGE_SERVING && is_alive(reconfigure, other);
    }
    return !member->votes || alive > voters / 2 || (!voters && has_successor);
}

static bool is_caught_up(const struct reconfigure *reconfigure, const struct member *member)
{
    const struct replica *replica = reconfigure->replica;
    raft_index match = 0;

    raft_match_index(&replica->raft, member->id, &match);
    return match >= replica->members_index && match + CAUGHT_UP_WITHIN >= replica->applied &&
           is_alive(reconfigure, member);
}

static size_t staying_voters(struct members members)
{
    size_t count = 0;

    for (size_t i = 0; i < members.count; i++)
        count += members.all[i].votes && members.all[i].stage != STAGE_LEAVING;
    return count;
}

static void assign(const struct reconfigure *reconfigure, const struct member *member, int role)
{
    replica_assign(reconfigure->replica, member->id, member->name, role);
}

/* Each of the steps below says whether it has acted. */

static bool hand_over(const struct reconfigure *reconfigure, struct members members)
{
    for (const struct member *member = members.all; member < members.all + members.count; member++) {
        if (member->votes && member->stage != STAGE_LEAVING && is_caught_up(reconfigure, member)) {
            replica_hand_over(reconfigure->replica, member->id);
            return true;
        }
    }
    return false;
}

static bool follow_members(const struct reconfigure *reconfigure, struct members members)
{
    for (const struct member *member = members.all; member < members.all + members.count; member++) {
        const struct raft_server *listed = server_named(&reconfigure->replica->members, member->name);
        bool must_go = listed && (!member->is_listed || member->stage == STAGE_LEAVING);

        if (must_go && listed->id == reconfigure->replica->raft.id) {
            if (hand_over(reconfigure, members))
                return true;
        } else if (must_go && reconfigure_can_spare(reconfigure, members, member)) {
            replica_assign(reconfigure->replica, listed->id, member->name, RAFT_SPARE);
            return true;
        } else if (!listed && member->stage != STAGE_LEAVING) {
            assign(reconfigure, member, RAFT_STANDBY);
            return true;
        }
    }
    return false;
}

static bool promote(const struct reconfigure *reconfigure, struct members members)
{
    for (const struct member *member = members.all; member < members.all + members.count; member++) {
        if (member->is_listed && !member->votes && member->stage == STAGE_SERVING &&
            is_caught_up(reconfigure, member) && !reconfigure_is_cooling_down(reconfigure, member)) {
            assign(reconfigure, member, RAFT_VOTER);
            return true;
        }
    }
    return false;
}

/* Demotes a silent voter, or else the last by name. */
static void demote_surplus(const struct reconfigure *reconfigure, struct members members)
{
    const struct member *chosen = NULL;

    for (const struct member *member = members.all; member < members.all + members.count; member++) {
        if (member->votes && !is_self(reconfigure, member) && (!chosen || is_alive(reconfigure, chosen)))
            chosen = member;
    }
    if (chosen && reconfigure_can_spare(reconfigure, members, chosen))
        assign(reconfigure, chosen, RAFT_STANDBY);
}

static const struct member *first_unhealthy(const struct reconfigure *reconfigure, struct members members)
{
    for (size_t i = 0; reconfigure->replaces_voters && i < members.count; i++) {
        if (reconfigure_is_unhealthy(reconfigure, &members.all[i]))
            return &members.all[i];
    }
    return NULL;
}

const struct member *reconfigure_step(const struct reconfigure *reconfigure, struct members members)
{
    if (!replica_may_reconfigure(reconfigure->replica) || follow_members(reconfigure, members))
        return NULL;

    const struct member *unhealthy = first_unhealthy(reconfigure, members);
    size_t voters = staying_voters(members);

    if (unhealthy && voters > reconfigure->fewest_voters) {
        assign(reconfigure, unhealthy, RAFT_STANDBY);
        return unhealthy;
    }
    /* At the floor, the learner comes in first, and the silent voter goes next. */
    if (reconfigure->most_voters && voters > reconfigure->most_voters)
        demote_surplus(reconfigure, members);
    else if (unhealthy || !reconfigure->most_voters || voters < reconfigure->most_voters)
        promote(reconfigure, members);
    return NULL;
}
