/* The pipeline that turns a file into data: jinja|yaml, or what its first line names. */
#pragma once

#include "render/source.h"

/*
 * `pipeline` is for a file without a "#!" line; NULL means the option `renderer`. The result is text if the
 * last renderer gives text, and an empty map for a file that holds nothing. It may share parts of `context`.
 * An error's first line reads "NAME, line N: cause", and the lines around the fault follow it.
 */
struct value *renderer_run(struct arena *arena, const struct render_source *source, const char *pipeline,
                           struct error *err);

/* Text to text, for a file that is installed rather than read: a "#!" line means nothing in it. */
struct value *renderer_run_template(struct arena *arena, const struct render_source *source,
                                    const char *engine, struct error *err);
bool renderer_is_template_engine(const char *name);

/* The renderers that a file would go through. */
NEVER_NULL struct value *renderer_names(struct arena *arena, const struct render_source *source);
bool renderer_exists(struct arena *arena, const struct render_source *source, const char *name);

/* One stage, as a row of the table in renderer.c. `input` is text, or the data that the last stage made. */
typedef struct value *renderer_stage(struct arena *arena, const struct render_source *source,
                                     struct value *input, struct error *err);
