/* The order of package versions, and conditions on them such as ">=1.2, <2" or "1.4*". */
#pragma once

#include "common/base/arena.h"

/* Each is negative, 0 or positive. */
typedef int version_order(struct arena *arena, const char *left, const char *right);
version_order version_order_dpkg;
/* A version without a release equals all of its releases. */
version_order version_order_rpm;

enum epoch_rule {
    EPOCH_IF_WRITTEN, /* it counts in conditions that name one, and in those with < or > */
    EPOCH_ALWAYS,
    EPOCH_NEVER,
};

struct version_rules {
    version_order *order;
    enum epoch_rule epochs;
    bool allow_updates; /* a lone "equal to" is met by later versions too */
};

const char *version_without_epoch(const char *version);
bool version_meets(struct arena *arena, const char *version, const char *conditions,
                   const struct version_rules *rules);
