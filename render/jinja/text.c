#include "render/jinja/text.h"

#include <ctype.h>
#include <wctype.h>

#include "common/base/utf8.h"

enum {
    ASCII_END = 0x80,
    SHARP_S = 0xdf,
};

static bool continues(char byte)
{
    return (byte & 0xc0) == 0x80;
}

uint32_t text_take(struct bytes *rest)
{
    uint32_t character = (unsigned char)rest->data[0];
    size_t len = character < ASCII_END ? 1 : utf8_decode(*rest, &character);

    len = len ? len : 1;
    rest->data += len;
    rest->len -= len;
    return character;
}

uint32_t text_take_last(struct bytes *rest)
{
    size_t start = rest->len - 1;

    while (start && continues(rest->data[start]))
        start--;

    struct bytes last = bytes_from(*rest, start);

    rest->len = start;
    return text_take(&last);
}

size_t text_offset(struct bytes text, size_t position)
{
    struct bytes rest = text;

    for (; position && rest.len; position--)
        text_take(&rest);
    return text.len - rest.len;
}

bool text_is_alpha(uint32_t character)
{
    return character < ASCII_END ? isalpha((int)character) : iswalpha_l(character, utf8_locale());
}

bool text_is_digit(uint32_t character)
{
    return character >= '0' && character <= '9';
}

bool text_is_alnum(uint32_t character)
{
    return text_is_digit(character) || text_is_alpha(character);
}

bool text_is_upper(uint32_t character)
{
    return character < ASCII_END ? isupper((int)character) : iswupper_l(character, utf8_locale());
}

bool text_is_lower(uint32_t character)
{
    return character < ASCII_END ? islower((int)character) : iswlower_l(character, utf8_locale());
}

struct bytes text_trim_left(struct bytes text)
{
    for (struct bytes rest = text; rest.len && utf8_is_space(text_take(&rest));)
        text = rest;
    return text;
}

struct bytes text_trim_right(struct bytes text)
{
    for (struct bytes rest = text; rest.len && utf8_is_space(text_take_last(&rest));)
        text = rest;
    return text;
}

static bool wants_upper(enum text_case wanted, uint32_t previous, uint32_t character)
{
    switch (wanted) {
    case CASE_CAPITALIZED:
        return !previous;
    case CASE_TITLE:
        return !text_is_upper(previous) && !text_is_lower(previous);
    case CASE_WORDS:
        return utf8_is_space(previous) || (previous < ASCII_END && strchr("-({[<", (int)previous));
    case CASE_SWAPPED:
        return text_is_lower(character);
    default:
        return wanted == CASE_UPPER;
    }
}

void text_add_in_case(struct buffer *out, struct bytes text, enum text_case wanted)
{
    uint32_t previous = 0;

    while (text.len) {
        uint32_t character = text_take(&text);
        bool upper = wants_upper(wanted, previous, character);

        if (character < ASCII_END)
            buffer_add_char(out, (char)(upper ? toupper((int)character) : tolower((int)character)));
        else if (character == SHARP_S && upper)
            buffer_add_text(out, wanted == CASE_CAPITALIZED || wanted == CASE_TITLE ? "Ss" : "SS");
        else
            utf8_encode(out,
                        upper ? towupper_l(character, utf8_locale()) : towlower_l(character, utf8_locale()));
        previous = character;
    }
}

void text_add_fill(struct buffer *out, struct bytes character, size_t count)
{
    for (size_t i = 0; i < count; i++)
        buffer_add(out, character);
}

void text_add_escaped(struct buffer *out, struct bytes text)
{
    static const char *const entities[] = {
        ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;", ['"'] = "&#34;", ['\''] = "&#39;"};

    for (size_t i = 0; i < text.len; i++) {
        unsigned char byte = (unsigned char)text.data[i];

        if (byte < COUNT_OF(entities) && entities[byte])
            buffer_add_text(out, entities[byte]);
        else
            buffer_add_char(out, text.data[i]);
    }
}

size_t text_length(const struct value *text)
{
    return text->type == VALUE_TEXT ? utf8_length(text->text) : text->text.len;
}

struct value *text_like(struct render *render, const struct value *model, struct bytes content)
{
    struct value *text = value_bytes(render->arena, content); /* made of valid text, so it needs no check */

    text->type = model->type;
    return object_flavored(text, model->flavor == FLAVOR_MARKUP ? FLAVOR_MARKUP : FLAVOR_PLAIN);
}

struct value *text_finish_like(struct render *render, const struct value *model, struct buffer *content)
{
    struct value *text = value_from_buffer(render->arena, content);

    if (model->type == VALUE_BYTES)
        text->type = VALUE_BYTES;
    return object_flavored(text, model->flavor == FLAVOR_MARKUP ? FLAVOR_MARKUP : FLAVOR_PLAIN);
}

struct value *text_escape(struct render *render, struct value *text)
{
    struct buffer escaped = {0};

    if (text->flavor == FLAVOR_MARKUP)
        return text;
    text_add_escaped(&escaped, text->text);
    return object_flavored(value_from_buffer(render->arena, &escaped), FLAVOR_MARKUP);
}
