/* Salt's minion data cache: each minion's grains and pillar on the master, and targeting by them. */
#pragma once

#include "common/target/target.h"
#include "store/database.h"

/* A `pillar` that is None leaves the stored one as it is. */
bool minions_save(struct database *database, const char *id, const struct value *grains,
                  const struct value *pillar, struct error *err);
/* The same, but None is stored too. */
bool minions_replace(struct database *database, const char *id, const struct value *grains,
                     const struct value *pillar, struct error *err);
/* Takes {ids, grains?, pillar?}, and for their mine the `clear` or `delete` of mine_change. */
bool minions_clear(struct database *database, const struct value *order, struct error *err);
/* Forgets all about the minions that are not among `ids`. */
bool minions_keep_only(struct database *database, const struct value *ids, struct error *err);

/* One minion as targets see it. Its grains and pillar are NULL if none are stored. */
bool minions_subject(struct database *database, struct arena *arena, const char *id,
                     struct target_subject *subject, struct error *err);

enum unknown_data {
    UNKNOWN_DATA_MATCHES,
    UNKNOWN_GRAINS_ARE_EMPTY, /* so `not G@a:b` matches, for the minion to decide; `not I@a:b` does not */
    UNKNOWN_DATA_FAILS,
};

/* The accepted minions that the target means, sorted. The database is opened only if the target needs it. */
struct value *minions_matching(struct arena *arena, const struct config *config, const struct target *target,
                               enum unknown_data unknown, struct error *err);

/* Has every process read all minions again, since what it remembers may be of another database. */
bool minions_invalidate_indexes(struct database *database, struct error *err);
