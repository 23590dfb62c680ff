/* The real name that a mistyped one most resembles. Start as `= {wanted}`, offer each name, read `best`. */
#pragma once

#include <stddef.h>

struct nearest {
    const char *wanted;
    const char *best; /* NULL while no name has come close */
    size_t distance;
};

void nearest_offer(struct nearest *nearest, const char *name);
