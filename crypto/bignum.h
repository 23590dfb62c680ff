/*
 * Integers beyond 64 bits, which templates meet in hashes and IPv6. They are here because OpenSSL does the
 * sums.
 */
#pragma once

#include "common/value/value.h"

enum {
    BIGNUM_MAX_BITS = 14000, /* about the 4,300 digits that Python will print */
};

enum bignum_operation {
    BIGNUM_ADD,
    BIGNUM_SUBTRACT,
    BIGNUM_MULTIPLY,
    BIGNUM_DIVIDE, /* these two round down, as Python does, and take no zero on the right */
    BIGNUM_MODULO,
    BIGNUM_POWER, /* takes nothing negative on the right */
};

/* Operands are bools, ints or big ints. NULL if the result would have more than BIGNUM_MAX_BITS. */
struct value *bignum_apply(struct arena *arena, enum bignum_operation operation, const struct value *left,
                           const struct value *right);
