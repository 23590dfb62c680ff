/* Renderers in Python: py, and the operator's own. */
#pragma once

#include "render/source.h"

bool custom_renderer_exists(const struct render_source *source, struct arena *arena, struct bytes name);
struct value *custom_renderer_run(struct arena *arena, const struct render_source *source, struct bytes name,
                                  struct value *input, struct error *err);
