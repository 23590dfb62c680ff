/* UTF-8 as Python takes it: no overlong forms, no surrogates, nothing past U+10FFFF. */
#pragma once

#include <locale.h>

#include "common/base/buffer.h"

/* The length of the character that `text` starts with, or 0 if it starts with none. */
size_t utf8_decode(struct bytes text, uint32_t *code_point);
void utf8_encode(struct buffer *out, uint32_t code_point);
bool utf8_valid(struct bytes text);
/* In characters, of valid text. */
size_t utf8_length(struct bytes text);

/*
 * Takes the first line from `rest`, without its ending, as Python's str.splitlines. False once none is left.
 */
bool utf8_take_line(struct bytes *rest, struct bytes *line);
/* Appends `text` in lower case. Bytes that are not UTF-8 are kept. */
void utf8_lower(struct buffer *out, struct bytes text);
/* The same, as a copy. A NUL follows it. */
struct bytes utf8_lowered(struct arena *arena, struct bytes text);
/* As Python's str.isspace. */
bool utf8_is_space(uint32_t code_point);
/* For towupper_l and its kin. It is loaded on first use, so deal with ASCII without it. */
locale_t utf8_locale(void);
