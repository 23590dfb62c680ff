/* Which posts a daemon has: those that it needs, and the members that its configuration lists. */
#pragma once

#include "supervisor/post.h"

/* `kinds` ends with {0}. */
void staff_add_needed(struct posts *posts, const struct post_context *context,
                      const struct worker_kind *kinds);

/* Whether the members can be read from that configuration. */
bool staff_check(const struct worker_kind *kinds, const struct config *config, struct error *err);
/* Starts new members, replaces those whose charter has changed, and stops those that are no longer listed. */
bool staff_match_members(struct posts *posts, const struct post_context *context,
                         const struct worker_kind *kinds, struct error *err);

struct post *staff_find(const struct posts *posts, const char *name);
void staff_remove(struct posts *posts, struct post *post);
