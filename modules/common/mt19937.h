/*
 * The Mersenne Twister of Python's random module. Trees seed it with a minion's id to spread cron jobs, so
 * it must give Salt's numbers.
 */
#pragma once

#include "common/base/error.h"
#include "common/value/value.h"

enum {
    MT19937_WORDS = 624,
};

struct mt19937 {
    uint32_t state[MT19937_WORDS];
    size_t used;
};

/* As random.seed, for a whole number or text. None gives a random start. */
bool mt19937_seed(struct mt19937 *generator, struct arena *arena, const struct value *seed,
                  struct error *err);
/* As random.randrange. `limit` is above 0. */
uint64_t mt19937_below(struct mt19937 *generator, uint64_t limit);
