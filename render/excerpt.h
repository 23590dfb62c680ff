/* Excerpts: the lines around an error in a file, for its message. */
#pragma once

#include "common/base/error.h"
#include "render/source.h"

struct excerpt {
    const char *name;
    struct bytes text; /* in which the error lies */
    size_t line;
    /* The file that gave `text`. What it does not have was filled in, and may be a secret. */
    struct bytes saved;
};

/*
 * Turns the cause in `err` into "NAME, line N: cause", followed by the lines around that one. Of a pillar's
 * files those show no values.
 */
void excerpt_locate(struct error *err, const struct render_source *source, struct excerpt excerpt);
/* Adds a last line. */
void excerpt_note(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
