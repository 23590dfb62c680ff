/* Python's generator, MT19937. Trees seed it with a minion's id to spread cron jobs, and keep their minutes.
 */
#pragma once

#include "common/base/error.h"
#include "common/value/value.h"

enum {
    TWISTER_WORDS = 624,
};

struct twister {
    uint32_t state[TWISTER_WORDS];
    size_t used;
};

/* As random.seed, for a whole number or text. None gives a random start. */
bool twister_seed(struct twister *twister, struct arena *arena, const struct value *seed, struct error *err);
/* As random.randrange. `limit` is above 0. */
uint64_t twister_below(struct twister *twister, uint64_t limit);
