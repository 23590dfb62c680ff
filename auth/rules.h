/* Finding a caller's ACL rules in the configuration. */
#pragma once

#include "auth/acl.h"

/* From external_auth, for {name, eauth, groups}. */
NEVER_NULL struct value *rules_of_login(struct arena *arena, const struct config *config,
                                        const struct value *login);
/* From publisher_acl. */
NEVER_NULL struct value *rules_of_local_user(struct arena *arena, const struct config *config,
                                             const char *name);
/* Root or the master's own user, under the name that their jobs bear. Only sudo_acl gives them rules. */
struct caller caller_as_operator(struct arena *arena, const struct config *config, const char *name);

/* From peer, peer_run or mine_get, each of which is {regex of ids: [rule]}. */
NEVER_NULL struct value *rules_of_minion(struct arena *arena, const struct value *option, const char *id);
/* From peer for jobs, and from peer_run for runners. */
NEVER_NULL struct value *rules_of_peer(struct arena *arena, const struct config *config, const char *id);
/* Whether one of the rules is a pattern for `name`. */
bool rules_name(const struct value *rules, const char *name);
/* Whether a target has a pattern for pillar values, with which its author could guess them. */
bool rules_target_guesses(struct arena *arena, const char *type, const struct value *tgt);
/*
 * The type to use for a target that a minion chose. It may match pillar only exactly, or it could guess
 * another minion's secrets letter by letter.
 */
const char *rules_target_type(const char *type, struct error *err);
