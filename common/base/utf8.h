/* UTF-8 as Python takes it: no overlong forms, no surrogates, nothing past U+10FFFF. */
#pragma once

#include "common/base/buffer.h"

/* The length of the character that `text` starts with, or 0 if it starts with none. */
size_t utf8_decode(struct bytes text, uint32_t *code_point);
void utf8_encode(struct buffer *out, uint32_t code_point);
bool utf8_valid(struct bytes text);
/* In characters, of valid text. */
size_t utf8_length(struct bytes text);
