/*
 * A group of states that many others require, as by a glob or `sls`. Each of those others then has one
 * requisite, the group.
 */
#pragma once

#include "highstate/requisite.h"

struct requisite_group {
    struct requisite *members;
    struct group_node *group_node; /* order.c's */

    const struct requisite *finished; /* the members up to this one have results */
    bool is_summed_up;
    struct requisite *failed;  /* once it is summed up */
    struct requisite *notable; /* the failed members, and those with changes */
    size_t count;
};

/* Whether every member has a result. */
bool requisite_group_has_finished(struct requisite_group *group);
/*
 * The members whose results may matter to a requisite of that kind, in their order. `others` is set to how
 * many more there are, none of which has failed.
 */
const struct requisite *requisite_group_deciding(struct arena *arena, struct requisite_group *group,
                                                 enum requisite_kind kind, size_t *others);
