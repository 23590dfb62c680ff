/*
 * Joining texts and lists, so that one that grows in a loop costs memory in proportion to its length.
 *
 * A long result gets unused room beside it. The next join writes there and shares the rest, which leaves the
 * shorter text without the NUL after it: copy_on_write.h restores that before any other code sees the text.
 * So within a render, read a template's text by its length.
 */
#pragma once

#include "render/jinja/render.h"

/* Both are text, or both bytes. */
struct value *join_text(struct render *render, struct value *left, struct value *right);
struct value *join_lists(struct render *render, struct value *left, const struct value *right);
/* Text or a list, `times` times over. */
struct value *join_repeated(struct render *render, const struct value *sequence, int64_t times);
