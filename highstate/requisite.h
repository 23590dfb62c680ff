/* What states need of each other. */
#pragma once

#include "highstate/chunk.h"

enum need_kind {
    NEED_USE,
    NEED_REQUIRE,
    NEED_REQUIRE_ANY,
    NEED_WATCH,
    NEED_WATCH_ANY,
    NEED_ONCHANGES,
    NEED_ONCHANGES_ANY,
    NEED_ONFAIL,
    NEED_ONFAIL_ANY,
    NEED_ONFAIL_ALL,
    NEED_PREREQ,
    NEED_LISTEN,
    /* No one writes these two; a prereq implies them. */
    NEED_PREREQUIRED, /* of the state that names this one in its prereq */
    NEED_PRECEDENT,   /* of what the dry run needs: it comes first, and its result does not count */
    NEED_KINDS,
};

struct need {
    enum need_kind kind;
    struct chunk *chunk; /* NULL if it is of a group */
    struct need *next;
    struct need_group *group; /* only for require, watch, onchanges and their _any forms */
};

/* Real trees have these, and work because the order suits. They are refused only where it does not. */
bool requisite_is_misspelt_require(const char *keyword);

/* A state that such a keyword names, and that has failed or is yet to run; or NULL. */
const struct chunk *requisite_unmet_misspelt(const struct chunk *chunk);
/* A state among chunk->replaced that has failed; or NULL. */
const struct chunk *requisite_failed_replaced(const struct chunk *chunk);

/* With the _in forms. */
bool requisite_is_keyword(struct bytes key);
/* "require" for the kinds that no one writes. */
const char *need_keyword(enum need_kind kind);
/* Whether the needed state runs first. */
bool need_comes_first(const struct need *need);
/* Of an item that is `module: name`, or a name alone. */
const struct value *requisite_name_in(const struct value *item);

/* Carries out `use`, and fills each chunk's needs. `only_own` leaves out use, listen and the _in forms. */
void requisites_resolve(struct session *session, struct chunks chunks, bool only_own);
