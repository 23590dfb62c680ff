/* Python's str.format. */
#pragma once

#include "render/jinja/render.h"

struct value *str_format(struct render *render, const struct value *format, const struct value *positional,
                         const struct value *keywords);
