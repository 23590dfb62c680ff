/* Targets: which minions a job or a top file means. Parse a target once, then match any number of minions. */
#pragma once

#include "common/base/error.h"
#include "common/value/value.h"

struct target;

struct target_source {
    const char *type;               /* Salt's tgt_type: glob, list, pcre, grain, compound and the rest */
    const struct value *expression; /* text, or a list; ids in text are separated by commas */
    const char *delimiter;          /* between the keys of a grain or pillar; NULL for ":" */
    const struct value *nodegroups; /* or NULL */
};

struct target_subject {
    const char *id;
    const struct value *grains; /* either may be NULL, which matches nothing */
    const struct value *pillar;
    const char *resource_type; /* these two are NULL for a minion */
    const char *manager;
    bool pillar_is_unknown; /* then a target matches only if it would whatever the pillar held */
};

struct target *target_parse(struct arena *arena, const struct target_source *source, struct error *err);
bool target_matches(const struct target *target, const struct target_subject *subject);

/* G for "grain", as in a compound target; 0 if it has none. */
char target_type_letter(const char *type);

/* Whether matching looks at more than the id. */
bool target_needs_grains(const struct target *target);
bool target_needs_pillar(const struct target *target);
bool target_needs_data(const struct target *target); /* either of them */

enum target_data {
    TARGET_GRAINS,
    TARGET_PILLAR,
    TARGET_DATA_COUNT,
};

/* The list of the top-level keys that matching looks at, or NULL if it may look at any. */
const struct value *target_top_keys(const struct target *target, enum target_data data);

/* The ids that the target names in lists that it does not negate, whether or not such minions exist. */
struct value *target_listed_ids(struct arena *arena, const struct target *target);

/*
 * A compound or nodegroup target as a compound expression with its node groups written out, since minions do
 * not have them. The expression of any other type comes back as it is.
 */
struct value *target_expand_nodegroups(struct arena *arena, const struct target_source *source,
                                       struct error *err);
