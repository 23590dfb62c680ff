#include "workers/publisher/presence.h"

#include <bsd/string.h>
#include <math.h>
#include <stdlib.h>

#include "common/base/clock.h"

static int compare_minions(const struct known_minion *left, const struct known_minion *right)
{
    return strcmp(left->id, right->id);
}

RB_GENERATE_INTERNAL(known_minions, known_minion, node, compare_minions, UNUSED static)

void presence_init(struct presence *presence)
{
    *presence = (struct presence){0};
    TAILQ_INIT(&presence->unnamed);
}

void presence_forget(struct presence *presence, struct known_minion *minion)
{
    RB_REMOVE(known_minions, &presence->minions, minion);
    free(minion->id);
    free(minion);
}

void presence_release(struct presence *presence)
{
    for (struct known_minion *minion = presence_next(presence, NULL); minion;
         minion = presence_next(presence, NULL))
        presence_forget(presence, minion);
}

struct known_minion *presence_find(struct presence *presence, const char *id)
{
    return RB_FIND(known_minions, &presence->minions, &(struct known_minion){.id = (char *)id});
}

struct known_minion *presence_next(struct presence *presence, struct known_minion *minion)
{
    return minion ? RB_NEXT(known_minions, &presence->minions, minion)
                  : RB_MIN(known_minions, &presence->minions);
}

struct known_minion *presence_heard(struct presence *presence, const char *id, const char *address)
{
    struct known_minion *minion = presence_find(presence, id);

    if (!minion) {
        minion = xcalloc(1, sizeof *minion);
        minion->id = xstrdup(id);
        TAILQ_INIT(&minion->connections);
        RB_INSERT(known_minions, &presence->minions, minion);
    }
    strlcpy(minion->address, address, sizeof minion->address);
    minion->last_heard = clock_steady();
    return minion;
}

bool presence_may_be_unnamed(const struct known_minion *minion)
{
    return !minion || !minion->has_subscribed_as_brine ||
           (minion->has_signed_in_as_salt && TAILQ_EMPTY(&minion->connections));
}

void presence_join(struct presence *presence, struct subscriber *subscriber)
{
    TAILQ_INSERT_TAIL(&presence->unnamed, subscriber, link);
    presence->subscriber_count++;
}

void presence_name(struct presence *presence, struct subscriber *subscriber, const char *id)
{
    TAILQ_REMOVE(&presence->unnamed, subscriber, link);
    subscriber->minion = presence_heard(presence, id, wire_peer_address(subscriber->wire));
    subscriber->minion->is_brine = subscriber->is_brine;
    subscriber->minion->has_subscribed_as_brine |= subscriber->is_brine;
    subscriber->minion->signed_in_at = 0;
    TAILQ_INSERT_HEAD(&subscriber->minion->connections, subscriber, link);
}

void presence_leave(struct presence *presence, struct subscriber *subscriber)
{
    struct known_minion *minion = subscriber->minion;

    TAILQ_REMOVE(minion ? &minion->connections : &presence->unnamed, subscriber, link);
    presence->subscriber_count--;
    if (minion)
        minion->lost_at = subscriber->said_goodbye ? 0 : clock_steady();
}

static struct value *describe(struct arena *arena, const struct known_minion *minion)
{
    const struct subscriber *newest = TAILQ_FIRST(&minion->connections);
    double heard = newest ? fmax(wire_last_heard(newest->wire), minion->last_heard) : minion->last_heard;
    struct value *row = value_map(arena);

    map_set_text(row, "id", minion->id);
    map_set_text(row, "address", newest ? wire_peer_address(newest->wire) : minion->address);
    map_set_int(row, "last_heard", (int64_t)(clock_steady() - heard));
    map_set_text(row, "software", (newest ? newest->is_brine : minion->is_brine) ? "brine" : "salt");
    map_set(row, "proved", value_bool(newest != NULL));
    return row;
}

/* {address: how many unnamed subscribers it has} */
static struct value *count_unnamed(struct presence *presence, struct arena *arena)
{
    struct value *counts = value_map(arena);
    struct subscriber *subscriber;

    TAILQ_FOREACH(subscriber, &presence->unnamed, link) {
        const char *address = wire_peer_address(subscriber->wire);

        if (!subscriber->is_brine && wire_is_established(subscriber->wire))
            map_set_int(counts, address, value_whole(map_get(counts, address), 0) + 1);
    }
    return counts;
}

/* Whether it is connected: under its name, or as an unnamed subscriber at its address. */
static bool is_connected(const struct known_minion *minion, const struct value *unnamed_counts)
{
    struct value *unclaimed = minion->is_brine ? NULL : map_get(unnamed_counts, minion->address);

    return !TAILQ_EMPTY(&minion->connections) || (unclaimed && unclaimed->integer-- > 0);
}

static int latest_first(const void *left, const void *right)
{
    const struct known_minion *first = *(struct known_minion *const *)left;
    const struct known_minion *second = *(struct known_minion *const *)right;

    return (first->last_heard < second->last_heard) - (first->last_heard > second->last_heard);
}

struct value *presence_connected(struct presence *presence, struct arena *arena)
{
    struct value *unnamed_counts = count_unnamed(presence, arena);
    struct value *rows = value_map(arena);
    size_t count = 0;

    for (struct known_minion *minion = presence_next(presence, NULL); minion;
         minion = presence_next(presence, minion))
        count++;

    struct known_minion **minions = arena_array(arena, count, sizeof *minions);

    for (size_t i = 0; i < count; i++)
        minions[i] = presence_next(presence, i ? minions[i - 1] : NULL);
    qsort(minions, count, sizeof *minions, latest_first);
    for (size_t i = 0; i < count; i++) {
        if (is_connected(minions[i], unnamed_counts))
            map_set(rows, minions[i]->id, describe(arena, minions[i]));
    }
    return map_values(arena, map_sorted(arena, rows));
}

size_t presence_count_connected(struct presence *presence)
{
    struct arena *arena = arena_new();
    const struct value *unnamed_counts = count_unnamed(presence, arena);
    size_t count = 0;

    for (struct known_minion *minion = presence_next(presence, NULL); minion;
         minion = presence_next(presence, minion))
        count += is_connected(minion, unnamed_counts);
    arena_free(arena);
    return count;
}
