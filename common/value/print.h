/* Values as Python prints them. */
#pragma once

#include "common/base/error.h"
#include "common/value/value.h"

enum {
    /*
     * A few lists that share their items can print as terabytes. Writers stop once their buffer is past
     * this.
     */
    PRINT_MAX_BYTES = 512 << 20,
    PRINT_MAX_INDENT = 1000,
};

/* For a writer about to enter a container that lies within `depth` others. */
bool print_within_limits(const struct buffer *out, size_t depth, struct error *err);

/* repr(): 'text', b'\xff', [1, None], {'a': 0.1}. A container within itself shows as [...] or {...}. */
void print_repr(struct buffer *out, const struct value *value);
/* str(): text as it is, and anything else as repr(). */
void print_str(struct buffer *out, const struct value *value);
/* The shortest digits that read back as the same number: 0.1, 1.0, 1e+22, inf, nan. */
void print_float(struct buffer *out, double real);

/* The same, as C strings from `arena`, for messages. */
const char *value_repr(struct arena *arena, const struct value *value);
const char *value_str(struct arena *arena, const struct value *value);
/* The key of a map's entry: text or bytes as they are, and any other key as str(). */
NEVER_NULL const char *map_key_text(const struct value *map, size_t position);
