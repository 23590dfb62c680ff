/* Python's % on text. */
#pragma once

#include "render/jinja/render.h"

/* `given` is a tuple of values, a dict of them, or a lone one. */
struct value *percent_format(struct render *render, const struct value *format, struct value *given);
