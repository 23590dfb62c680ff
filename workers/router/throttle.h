/* A rate limit for each address. The table's size is fixed, so a few addresses share their allowance. */
#pragma once

#include <stdbool.h>

enum {
    THROTTLE_SLOTS = 4096,
};

/* Start it as `= {0}`. */
struct throttle {
    double spent_until[THROTTLE_SLOTS];
};

/* `rate` is in turns a second, of which ten seconds' worth can be saved up. `now` is by clock_steady. */
bool throttle_allows(struct throttle *throttle, const char *address, double rate, double now);
