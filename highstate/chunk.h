/* Chunks: one call of a state function each, made from high data. */
#pragma once

#include "common/registry/module.h"
#include "highstate/session.h"

enum {
    /* The states of one `names` take up less than one step of `order`. */
    CHUNK_NAMES_PER_ORDER = 10000,
};

struct requisite;
struct parallel;

struct chunk {
    /* Salt's low data: the arguments, with state, fun, name, __id__, __sls__ and __env__. */
    struct value *low;
    const char *module;
    unsigned module_flags; /* enum module_flag */
    const char *function;
    const char *id;
    const char *shown_id; /* for results and the log */
    const char *name;
    const char *sls;
    struct requisite *requisites; /* requisite.h */
    struct requisite *misspelt_requisites;
    const struct value *replaced; /* NULL, or the items of a `require` or `watch` that was written again */
    struct requisite *replaced_requisites;
    /* What low data cannot tell of how it was written. */
    const struct value *repeated; /* NULL, or a list of {condition: value} that a later one has replaced */
    bool has_no_names;            /* it does nothing, and is there for the requisites that name it */
    bool has_bad_name;            /* it is not text, so the ID stands in for it */

    size_t place;                   /* a number of its own, below the count of chunks */
    struct value *stamp;            /* once it has started: {__run_num__, start_time} */
    size_t step;                    /* and how many started before it */
    struct parallel *parallel;      /* while it runs in a process of its own */
    const struct value *result;     /* once it has run */
    const struct value *prediction; /* its result under test=True, once a prereq has asked for that */
    bool has_failed;                /* or was kept from running by a failure, whatever its result says */
    struct value *broken_listens;   /* a list of {module, name, is_inverse}, which no state answers to */
};

struct chunks {
    struct chunk **items;
    size_t count;
};

/* In the order of `high`, which high_finish has given. */
struct chunks chunks_from_high(struct session *session, const struct value *high);

/* `low` has all of the keys named above. */
NEVER_NULL struct chunk *chunk_new(const struct session *session, struct value *low);
/* Its key among the results: module_|-id_|-name_|-function. */
const char *chunk_tag(struct arena *arena, const struct chunk *chunk);
/* Whether the compiler or the run reads this key of low data, rather than the state function. */
bool chunk_is_keyword(struct bytes key);
/* Whether it is for mod_beacon, in a module that has one. */
bool chunk_is_for_beacon(struct bytes key);
