/* Converting a template's values to text. */
#pragma once

#include "render/jinja/render.h"

enum show_style {
    SHOW_STR,
    SHOW_REPR,
    /* What {{ }} gives: as str(), but in a dict, text with line breaks or tabs is quoted as YAML does it. */
    SHOW_PRINTED,
};

bool show(struct render *render, struct buffer *out, const struct value *value, enum show_style style);
/* str(value), which is `value` itself if that is text. */
struct value *show_as_text(struct render *render, struct value *value);
struct value *show_as_repr(struct render *render, const struct value *value);
/* `text` in YAML's double quotes on one line, with all but ASCII escaped if `ascii`. */
void show_double_quoted(struct buffer *out, struct bytes text, bool ascii);
