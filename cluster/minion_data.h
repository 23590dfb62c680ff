/*
 * Keeping the members' copies of grains, pillar and mine alike. Each change is sent to all as it is made,
 * with the time as its `stamp`; a member that was away then takes whatever another has with a later one.
 */
#pragma once

#include "store/database.h"

/* These names are stored. */
#define PART_FACTS "facts" /* grains and pillar */
#define PART_MINE "mine"
#define PART_RESOURCES "resources"

/* Records when a part of a minion's data changed. Outside a cluster `stamp` is 0, and nothing is kept. */
bool minion_data_stamp(struct database *database, const char *id, const char *part, int64_t stamp,
                       struct error *err);
/*
 * Takes a list of {id, part, stamp, and grains and pillar, data or resources}, and keeps those that are
 * later.
 */
bool minion_data_import(struct database *database, const struct value *records, struct error *err);

bool minion_data_catch_up(const struct config *config, const char *peer, struct error *err);
/* The other end: first a list of every [id, part, stamp], then the records for a part of that list. */
struct value *minion_data_serve_stamps(struct arena *arena, const struct config *config,
                                       const struct value *body, struct error *err);
struct value *minion_data_serve_records(struct arena *arena, const struct config *config,
                                        const struct value *wanted, struct error *err);
