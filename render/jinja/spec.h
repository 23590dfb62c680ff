/* Writing one value to a width and a precision, for % and for str.format. */
#pragma once

#include "render/jinja/render.h"

struct spec {
    struct bytes fill; /* one character; empty for a space */
    char align;        /* one of <>^=, or 0 for the type's own */
    char sign;         /* '+', ' ' or 0 */
    bool alternate;
    char grouping; /* ',', '_' or 0 */
    size_t width;
    bool has_precision;
    size_t precision;
    char type; /* Python's letter, or 0 */
};

/* Takes the digits off the front of `rest`. */
size_t spec_take_count(struct bytes *rest);
/* Takes the first byte of `rest` if it is one of `any_of`, and returns it; otherwise 0. */
char spec_take(struct bytes *rest, const char *any_of);

bool spec_write_text(struct render *render, struct buffer *out, const struct spec *spec, struct bytes text);
bool spec_write_number(struct render *render, struct buffer *out, const struct spec *spec,
                       const struct value *number);
