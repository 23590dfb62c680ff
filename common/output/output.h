/* Salt's outputters. */
#pragma once

#include "common/base/error.h"
#include "common/value/value.h"

/* For the report of a state run. All zero gives Salt's defaults. */
struct state_style {
    const char *mode;             /* full, terse, mixed, changes or filter, perhaps with _id */
    const struct value *terse;    /* with filter, the results that get one line */
    const struct value *excluded; /* and those that get none */
    bool hides_clean;
    bool untimed;
    bool tabular;
    bool percentages;
    bool compress_ids;
};

struct output_style {
    bool color;
    bool terminal;      /* then no control character in the data is passed on */
    const char *indent; /* as --out-indent gave it, or NULL */
    int retcode;        /* of the job whose result this is: a failure has its own colour */
    struct state_style states;
};

/* The error lists the outputters that there are. */
bool output_known(const char *outputter, struct error *err);

/* Whether it shows a map as it shows each of its entries, one after another. */
bool output_goes_by_entry(const char *outputter, const struct output_style *style);

/* Appends all that Salt's command prints for `data`, the last newline included. */
bool output_render(struct buffer *out, const char *outputter, const struct value *data,
                   const struct output_style *style, struct error *err);
/* The same in pieces, so that a long text is not held twice. After a failure, some may have been written. */
bool output_stream(void (*write)(const void *context, struct bytes piece), const void *context,
                   const char *outputter, const struct value *data, const struct output_style *style,
                   struct error *err);
