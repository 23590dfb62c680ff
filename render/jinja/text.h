/* Text as a row of characters, as Python has it. A byte that is not UTF-8 counts as one character. */
#pragma once

#include "common/base/utf8.h"
#include "render/jinja/object.h"

enum text_case {
    CASE_LOWER,
    CASE_UPPER,
    CASE_CAPITALIZED,
    CASE_TITLE, /* str.title: a word is a run of letters */
    CASE_WORDS, /* the title filter: a word follows white space, a hyphen or an opening bracket */
    CASE_SWAPPED,
};

/* Takes the first character off `rest`, which is not empty. */
uint32_t text_take(struct bytes *rest);
uint32_t text_take_last(struct bytes *rest);
/* The offset of the character at `position`, or the length if there is none. */
size_t text_offset(struct bytes text, size_t position);

bool text_is_alpha(uint32_t character);
bool text_is_digit(uint32_t character);
bool text_is_alnum(uint32_t character);
bool text_is_upper(uint32_t character);
bool text_is_lower(uint32_t character);

struct bytes text_trim_left(struct bytes text);
struct bytes text_trim_right(struct bytes text);
void text_add_in_case(struct buffer *out, struct bytes text, enum text_case wanted);
/* `character`, `count` times. */
void text_add_fill(struct buffer *out, struct bytes character, size_t count);
void text_add_escaped(struct buffer *out, struct bytes text);

/* In characters for text, and in bytes for bytes. */
size_t text_length(const struct value *text);
/* New text, or bytes or markup if `model` is that. */
NEVER_NULL struct value *text_like(struct render *render, const struct value *model, struct bytes content);
/* The same, and frees the buffer. */
NEVER_NULL struct value *text_finish_like(struct render *render, const struct value *model,
                                          struct buffer *content);
/* `text` as markup: escaped for HTML, unless it is markup already. */
NEVER_NULL struct value *text_escape(struct render *render, struct value *text);
