/* A compound or nodegroup target as a list of words, with its node groups written out. */
#pragma once

#include "common/target/target.h"

enum {
    /* Of brackets, `not` and node groups. */
    TARGET_MAX_DEPTH = 64,
};

struct value *target_words(struct arena *arena, const struct target_source *source, struct error *err);
bool target_is_operator(const struct value *word);
