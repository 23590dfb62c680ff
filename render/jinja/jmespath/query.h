/* JMESPath (jmespath.org), the language of the filter `json_query`. It runs within the render's limits. */
#pragma once

#include "render/jinja/operator.h"

enum query_kind {
    QUERY_CURRENT,
    QUERY_LITERAL,   /* value */
    QUERY_FIELD,     /* value is the name */
    QUERY_INDEX,     /* value */
    QUERY_SLICE,     /* value is a list of the three bounds */
    QUERY_FLATTEN,   /* one level */
    QUERY_VALUES,    /* of an object */
    QUERY_THEN,      /* second, on what the input gave */
    QUERY_EACH,      /* second, on each item for which first holds */
    QUERY_LIST,      /* first and those after it */
    QUERY_OBJECT,    /* the same; value is a list of their keys */
    QUERY_OR,        /* first, second */
    QUERY_AND,       /* first, second */
    QUERY_NOT,       /* first */
    QUERY_COMPARE,   /* first, operation, second */
    QUERY_CALL,      /* value is the name; first and those after it are the arguments */
    QUERY_REFERENCE, /* first, left for a function to run */
};

struct jmespath_query {
    enum query_kind kind;
    enum operation operation;
    struct value *value;
    const struct jmespath_query *input; /* what it works on; NULL for the current value */
    const struct jmespath_query *first;
    const struct jmespath_query *second;
    const struct jmespath_query *next; /* among the parts of a list, an object or a call */
};

struct jmespath_query *query_parse(struct render *render, struct bytes text);
struct value *query_run(struct render *render, const struct jmespath_query *query, struct value *current);
/* For query_run: a QUERY_CALL. */
struct value *query_call(struct render *render, const struct jmespath_query *call, struct value *current);

static inline bool query_is_number(const struct value *value)
{
    return value->type >= VALUE_INT && value->type <= VALUE_FLOAT;
}
