#include "cluster/ring.h"

#include <stdlib.h>

#include "crypto/digest.h"

struct point {
    uint64_t position;
    const struct value *member;
};

struct ring {
    struct point *points;
    size_t count;
    size_t replicas;
};

/* Stored jobs were placed by it, so it must never change. */
static uint64_t position_of(struct bytes key)
{
    unsigned char hash[SHA256_SIZE];

    digest_sha256(key, hash);
    return bytes_big_endian((const char *)hash, sizeof(uint64_t));
}

static int by_position(const void *left, const void *right)
{
    uint64_t one = ((const struct point *)left)->position;
    uint64_t other = ((const struct point *)right)->position;

    return (one > other) - (one < other);
}

struct ring *ring_new(struct arena *arena, const struct value *description)
{
    const struct value *nodes = map_get(description, "nodes");
    struct ring *ring = arena_alloc(arena, sizeof *ring);
    size_t replicas = (size_t)value_whole(map_get(description, "replicas"), 1);

    ring->replicas = replicas < nodes->count ? replicas : nodes->count;
    ring->points = arena_array(arena, (size_t)nodes->count * RING_VNODES + 1, sizeof *ring->points);
    for (size_t i = 0; i < nodes->count; i++) {
        for (int vnode = 0; vnode < RING_VNODES; vnode++) {
            const char *label = arena_printf(arena, "%s#%d", value_cstring(nodes->items[i]), vnode);

            ring->points[ring->count++] = (struct point){position_of(bytes_of(label)), nodes->items[i]};
        }
    }
    qsort(ring->points, ring->count, sizeof *ring->points, by_position);
    return ring;
}

struct ring *ring_of_jobs(struct arena *arena, const struct value *view)
{
    const char *name = map_cstring(map_get(view, "routes"), "jobs");
    const struct value *routed = name ? map_get(map_get(view, "rings"), name) : NULL;
    bool shards =
        value_is_text(map_get(routed, "members"), "voters") && value_truthy(map_get(routed, "nodes"));

    return shards ? ring_new(arena, routed) : NULL;
}

static size_t first_at_or_after(const struct ring *ring, uint64_t position)
{
    size_t low = 0;
    size_t high = ring->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (ring->points[middle].position < position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct value *ring_owners(struct arena *arena, const struct ring *ring, struct bytes key)
{
    struct value *owners = value_list(arena);
    size_t start = first_at_or_after(ring, position_of(key));

    for (size_t i = 0; i < ring->count && owners->count < ring->replicas; i++) {
        const struct value *member = ring->points[(start + i) % ring->count].member;

        if (!list_contains(owners, member))
            list_append(owners, member);
    }
    return owners;
}

bool ring_is_owner(const struct ring *ring, struct bytes key, const struct value *member)
{
    struct arena *arena = arena_new();
    bool owns = list_contains(ring_owners(arena, ring, key), member);

    arena_free(arena);
    return owns;
}

bool ring_may_lose(const struct ring *ring, size_t members)
{
    return members && (members >= ring->replicas || members * RING_VNODES >= ring->count);
}
