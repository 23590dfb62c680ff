/* Resources: things without a key or an agent, for which a minion answers. */
#pragma once

#include "common/target/target.h"
#include "store/database.h"

enum {
    MOST_RESOURCES = 10000, /* for one minion */
};

/* As in Salt, these are answered by the managing minion under its own id, and never by a resource. */
bool resources_leave_to_manager(const struct value *fun);

/*
 * Takes {id, resources: {resource: {type, grains}}} in place of all that the minion had. An id that another
 * minion holds stays that one's, and is added to `refused` unless that is NULL.
 */
bool resources_replace(struct database *database, const struct value *change, struct value *refused,
                       struct error *err);
/* The minion's, in the same form. */
struct value *resources_of(struct database *database, struct arena *arena, const char *minion,
                           struct error *err);

/* {resource: {type, minion, grains}} of those that the target means, or with NULL of all. */
struct value *resources_matching(struct arena *arena, const struct config *config,
                                 const struct target *target, struct error *err);
/* The id of the minion that manages that resource, as text; None if no minion does. */
struct value *resources_manager(struct arena *arena, const struct config *config, const char *id,
                                struct error *err);
