#include "workers/publisher/roster.h"

#include <bsd/string.h>
#include <math.h>
#include <stdlib.h>

#include "common/base/clock.h"

static int compare_members(const struct member *left, const struct member *right)
{
    return strcmp(left->id, right->id);
}

RB_GENERATE_INTERNAL(members, member, node, compare_members, UNUSED static)

void roster_init(struct roster *roster)
{
    *roster = (struct roster){0};
    TAILQ_INIT(&roster->unnamed);
}

void roster_forget(struct roster *roster, struct member *member)
{
    RB_REMOVE(members, &roster->members, member);
    free(member->id);
    free(member);
}

void roster_release(struct roster *roster)
{
    for (struct member *member = roster_next(roster, NULL); member; member = roster_next(roster, NULL))
        roster_forget(roster, member);
}

struct member *roster_find(struct roster *roster, const char *id)
{
    return RB_FIND(members, &roster->members, &(struct member){.id = (char *)id});
}

struct member *roster_next(struct roster *roster, struct member *member)
{
    return member ? RB_NEXT(members, &roster->members, member) : RB_MIN(members, &roster->members);
}

struct member *roster_heard(struct roster *roster, const char *id, const char *address)
{
    struct member *member = roster_find(roster, id);

    if (!member) {
        member = xcalloc(1, sizeof *member);
        member->id = xstrdup(id);
        TAILQ_INIT(&member->connections);
        RB_INSERT(members, &roster->members, member);
    }
    strlcpy(member->address, address, sizeof member->address);
    member->last_heard = clock_steady();
    return member;
}

bool roster_may_be_nameless(const struct member *member)
{
    return !member || !member->has_subscribed_as_brine ||
           (member->has_signed_in_as_salt && TAILQ_EMPTY(&member->connections));
}

void roster_join(struct roster *roster, struct subscriber *subscriber)
{
    TAILQ_INSERT_TAIL(&roster->unnamed, subscriber, link);
    roster->subscriber_count++;
}

void roster_name(struct roster *roster, struct subscriber *subscriber, const char *id)
{
    TAILQ_REMOVE(&roster->unnamed, subscriber, link);
    subscriber->member = roster_heard(roster, id, wire_peer_address(subscriber->wire));
    subscriber->member->is_brine = subscriber->is_brine;
    subscriber->member->has_subscribed_as_brine |= subscriber->is_brine;
    subscriber->member->signed_in_at = 0;
    TAILQ_INSERT_HEAD(&subscriber->member->connections, subscriber, link);
}

void roster_leave(struct roster *roster, struct subscriber *subscriber)
{
    struct member *member = subscriber->member;

    TAILQ_REMOVE(member ? &member->connections : &roster->unnamed, subscriber, link);
    roster->subscriber_count--;
    if (member)
        member->lost_at = subscriber->said_goodbye ? 0 : clock_steady();
}

static struct value *describe(struct arena *arena, const struct member *member)
{
    const struct subscriber *newest = TAILQ_FIRST(&member->connections);
    double heard = newest ? fmax(wire_last_heard(newest->wire), member->last_heard) : member->last_heard;
    struct value *row = value_map(arena);

    map_set_text(row, "id", member->id);
    map_set_text(row, "address", newest ? wire_peer_address(newest->wire) : member->address);
    map_set_int(row, "last_heard", (int64_t)(clock_steady() - heard));
    map_set_text(row, "software", (newest ? newest->is_brine : member->is_brine) ? "brine" : "salt");
    map_set(row, "proved", value_bool(newest != NULL));
    return row;
}

/* {address: how many nameless subscribers it has} */
static struct value *count_unnamed(struct roster *roster, struct arena *arena)
{
    struct value *counts = value_map(arena);
    struct subscriber *subscriber;

    TAILQ_FOREACH(subscriber, &roster->unnamed, link) {
        const char *address = wire_peer_address(subscriber->wire);

        if (!subscriber->is_brine && wire_is_established(subscriber->wire))
            map_set_int(counts, address, value_whole(map_get(counts, address), 0) + 1);
    }
    return counts;
}

/* Whether it is connected: under its name, or as one of the nameless at its address. */
static bool take_place(const struct member *member, const struct value *vacancies)
{
    struct value *vacant = member->is_brine ? NULL : map_get(vacancies, member->address);

    return !TAILQ_EMPTY(&member->connections) || (vacant && vacant->integer-- > 0);
}

static int latest_first(const void *left, const void *right)
{
    const struct member *first = *(struct member *const *)left;
    const struct member *second = *(struct member *const *)right;

    return (first->last_heard < second->last_heard) - (first->last_heard > second->last_heard);
}

struct value *roster_connected(struct roster *roster, struct arena *arena)
{
    struct value *vacancies = count_unnamed(roster, arena);
    struct value *rows = value_map(arena);
    size_t count = 0;

    for (struct member *member = roster_next(roster, NULL); member; member = roster_next(roster, member))
        count++;

    struct member **members = arena_array(arena, count, sizeof *members);

    for (size_t i = 0; i < count; i++)
        members[i] = roster_next(roster, i ? members[i - 1] : NULL);
    qsort(members, count, sizeof *members, latest_first);
    for (size_t i = 0; i < count; i++) {
        if (take_place(members[i], vacancies))
            map_set(rows, members[i]->id, describe(arena, members[i]));
    }
    return map_values(arena, map_sorted(arena, rows));
}

size_t roster_count_connected(struct roster *roster)
{
    struct arena *arena = arena_new();
    const struct value *vacancies = count_unnamed(roster, arena);
    size_t count = 0;

    for (struct member *member = roster_next(roster, NULL); member; member = roster_next(roster, member))
        count += take_place(member, vacancies);
    arena_free(arena);
    return count;
}
