/* Jinja templates, as Salt renders them. */
#pragma once

#include "render/renderer.h"

/* A renderer from text to text. Lines end in \n, whatever the file has. */
renderer_stage jinja_render;

/* Parses the file, and runs nothing. Lists {line, what} for each filter or test in it that does not exist. */
struct value *jinja_missing(struct arena *arena, const struct render_source *source, struct error *err);
