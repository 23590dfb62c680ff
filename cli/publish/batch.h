/* brine's --batch-size and --subset: a job on a few minions at a time, or on only some of them. */
#pragma once

#include "cli/publish/tally.h"

extern const struct flag batch_flags[];

/* The batch size that the flags call for, as they wrote it; NULL to run everywhere at once. */
const char *batch_size_wanted(const struct command *command, const struct job_order *order);

/* Under --subset, narrows the order to that many minions, chosen at random from those that answer. */
void batch_choose_subset(const struct command *command, struct job_order *order);

/* Returns false if no minion matched. Ctrl-C starts no further minion, and ends it at once. */
bool batch_show(struct ev_loop *loop, struct tally *tally, const struct job_order *order, const char *size);
