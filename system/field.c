#include "system/field.h"

#include <ctype.h>
#include <errno.h>

#include "common/value/print.h"

static bool refuse(struct error *err, const char *name, const char *verb, char character)
{
    char quoted[] = {'\'', character, '\'', '\0'};

    return error_set(err, "%s cannot be written as it is: it %s %s", name, verb,
                     !character                               ? "a NUL"
                     : character == '\n' || character == '\r' ? "a line break"
                     : isspace((unsigned char)character)      ? "white space"
                     : isprint((unsigned char)character)      ? quoted
                                                              : "a special character");
}

static bool is_among(char character, const char *characters)
{
    return characters && strchr(characters, character);
}

static bool fits(const char *name, struct bytes text, const struct field *field, struct error *err)
{
    for (size_t i = 0; i < text.len; i++) {
        char character = text.data[i];

        if (is_among(character, "\r\n") || is_among(character, field->never) ||
            (field->is_word && isspace((unsigned char)character)) ||
            (field->only && !isalnum((unsigned char)character) && !is_among(character, field->only)))
            return refuse(err, name, "holds", character);
    }
    if (!text.len)
        return !field->is_word || error_set(err, "%s cannot be written as it is: it is empty", name);
    if (field->first && !is_among(text.data[0], field->first))
        return error_set(err, "%s cannot be written as it is: it must start with %s", name, field->first);
    if (is_among(text.data[0], field->not_first))
        return refuse(err, name, "starts with", text.data[0]);
    if (is_among(text.data[text.len - 1], field->not_last))
        return refuse(err, name, "ends with", text.data[text.len - 1]);
    return !field->separator || !memmem(text.data, text.len, field->separator, strlen(field->separator)) ||
           error_set(err, "%s cannot be written as it is: it holds '%s'", name, field->separator);
}

static bool check(const char *name, struct bytes text, const struct field *field, struct error *err)
{
    if (fits(name, text, field, err))
        return true;
    err->code = EILSEQ;
    return false;
}

bool field_check(const char *name, const char *text, const struct field *field, struct error *err)
{
    return !text || check(name, bytes_of(text), field, err);
}

bool field_check_value(struct arena *arena, const char *name, const struct value *value,
                       const struct field *field, struct error *err)
{
    bool is_list = value_is(value, VALUE_LIST);

    for (size_t i = 0; !value_is_none(value) && i < (is_list ? value->count : 1); i++) {
        const struct value *item = is_list ? value->items[i] : value;

        if (!check(name,
                   bytes_trim_right(value_is_string(item) ? item->text : bytes_of(value_str(arena, item))),
                   field, err))
            return false;
    }
    return true;
}
