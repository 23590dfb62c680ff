/* Removing empty directories. */
#pragma once

#include "common/base/error.h"
#include "common/value/value.h"

struct prune_options {
    const char *root;
    bool recurses;
    double days; /* a directory that changed within this time stays */
    bool test;
};

/* {deleted: [path], errors: [[path, cause]], result}. NULL if the tree cannot be read. */
struct value *prune_directories(struct arena *arena, const struct prune_options *options, struct error *err);
