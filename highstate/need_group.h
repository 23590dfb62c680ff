/* Many states that many others need, as by a glob or `sls`. Each of those then has one need, of the group. */
#pragma once

#include "highstate/requisite.h"

struct need_group {
    struct need *members;
    struct junction *junction; /* order.c's */

    const struct need *finished; /* the members up to this one have results */
    bool is_summed_up;
    struct need *failed;  /* once it is */
    struct need *notable; /* those, and those with changes */
    size_t count;
};

/* Whether every member has a result. */
bool need_group_has_finished(struct need_group *group);
/*
 * The members whose results may matter to a need of that kind, in their order. `others` is set to how many
 * more there are, none of which has failed.
 */
const struct need *need_group_deciding(struct arena *arena, struct need_group *group, enum need_kind kind,
                                       size_t *others);
