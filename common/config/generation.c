#include "common/config/generation.h"

struct generation {
    struct arena *owned; /* or NULL */
    size_t holds;
    struct generation *next; /* on which it has one */
};

struct generation *generation_new(struct arena *arena, bool owns)
{
    struct generation *generation = arena_alloc(arena, sizeof *generation);

    *generation = (struct generation){owns ? arena : NULL, 1};
    return generation;
}

void generation_release(void *held)
{
    for (struct generation *generation = held; generation && --generation->holds == 0;) {
        struct arena *owned = generation->owned;

        generation = generation->next;
        arena_free(owned);
    }
}

void generation_hold(struct generation *generation, struct arena *arena)
{
    generation->holds++;
    arena_defer(arena, generation_release, generation);
}

void generation_replace(struct generation *current, struct generation *next)
{
    current->next = next;
    next->holds++;
    generation_release(current);
}
