/* The source text and style of parsed values, so that unchanged values can be written back as they were. */
#pragma once

#include "common/value/value.h"

struct spelling {
    struct bytes text;  /* of a scalar */
    int style;          /* libyaml's, of a scalar */
    const char *tag;    /* or NULL */
    const char *anchor; /* or NULL */
    bool is_written;    /* so that the next use of an anchored value is an alias */
};

/* `spellings` is a map, which knows values by their address. Returns the value to use in place of `value`. */
NEVER_NULL struct value *spelling_attach(struct value *spellings, const struct value *value,
                                         struct spelling spelling);
/* NULL if it has none, or if `spellings` is NULL. */
struct spelling *spelling_of(const struct value *spellings, const struct value *value);
