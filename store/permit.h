/* What the options peer, peer_run and mine_get allow a minion. Anything that they do not spell out is denied.
 */
#pragma once

#include "common/config/config.h"

/* The option is {regex of ids: [rule]}. The result is all the rules for `id`. */
NEVER_NULL struct value *permit_rules_of(struct arena *arena, const struct value *option, const char *id);

/* Whether one of the rules is a regular expression that `name` starts with. */
bool permit_names(const struct value *rules, const char *name);

/* The same, or whether for each of `minions` a rule {target: [regex]} both matches it and names the function.
 */
bool permit_call(const struct config *config, const struct value *rules, const char *function,
                 const struct value *minions);

/*
 * The type to use for a target that a minion chose. It may match pillar only exactly, or it could spell out
 * another minion's secrets letter by letter.
 */
const char *permit_target_type(const char *type, struct error *err);
