/* Requisites: require, watch, onchanges, onfail, prereq, listen and use, resolved to chunks. */
#pragma once

#include "highstate/chunk.h"

enum requisite_kind {
    REQUISITE_USE,
    REQUISITE_REQUIRE,
    REQUISITE_REQUIRE_ANY,
    REQUISITE_WATCH,
    REQUISITE_WATCH_ANY,
    REQUISITE_ONCHANGES,
    REQUISITE_ONCHANGES_ANY,
    REQUISITE_ONFAIL,
    REQUISITE_ONFAIL_ANY,
    REQUISITE_ONFAIL_ALL,
    REQUISITE_PREREQ,
    REQUISITE_LISTEN,
    /* No one writes these two; a prereq implies them. */
    REQUISITE_PREREQUIRED, /* of the state that names this one in its prereq */
    /* a requisite of the test=True run: it comes first, and its result does not count */
    REQUISITE_ORDER_ONLY,
    REQUISITE_KINDS,
};

struct requisite {
    enum requisite_kind kind;
    struct chunk *chunk; /* NULL if it is of a group */
    struct requisite *next;
    struct requisite_group *group; /* only for require, watch, onchanges and their _any forms */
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
const char *requisite_keyword(enum requisite_kind kind);
/* Whether the required state runs first. */
bool requisite_comes_first(const struct requisite *requisite);
/* Of an item that is `module: name`, or a name alone. */
const struct value *requisite_name_in(const struct value *item);

/*
 * Carries out `use`, and fills each chunk's requisites. `only_own` leaves out use, listen and the _in forms.
 */
void requisites_resolve(struct session *session, struct chunks chunks, bool only_own);
