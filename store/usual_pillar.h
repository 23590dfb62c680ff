/*
 * Which pillar of a minion is stored for targeting. Targets and ACLs go by the pillar of the minion's own
 * environments, never by one that a job asked for. Brine's minion says which kind each request is. Salt's
 * says so at a refresh; otherwise its own environments are those that it asked for last between its sign-in
 * and its start event.
 */
#pragma once

#include "store/database.h"

/*
 * Takes {id, grains, pillar, environments?, is_usual?}. The grains are stored, and the pillar if it is the
 * usual one.
 */
bool usual_pillar_save(struct database *database, const struct value *report, struct error *err);
/*
 * At a sign-in. Salt's minion sends its start event on reconnecting too, but then asks for no pillar first.
 */
bool usual_pillar_forget_other(struct database *database, const char *id, struct error *err);
/* Takes {id}, of a minion that has sent its start event. */
bool usual_pillar_note_start(struct database *database, const struct value *start, struct error *err);

/* None if they are not known. */
struct value *usual_pillar_environments(struct database *database, struct arena *arena, const char *id,
                                        struct error *err);
/* Whether a request for the environments `asked` is for the usual pillar. */
bool usual_pillar_is_of(const struct value *usual, const struct value *asked);
bool usual_pillar_set_environments(struct database *database, const char *id,
                                   const struct value *environments, struct error *err);
