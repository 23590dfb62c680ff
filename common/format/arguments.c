#include "common/format/arguments.h"

#include <ctype.h>

#include "common/format/yaml.h"

enum {
    JID_DIGITS = 20,
};

static bool is_grouped_digits(struct bytes word)
{
    for (size_t i = 0; i < word.len; i++) {
        if (word.data[i] != '_' && !isdigit((unsigned char)word.data[i]))
            return false;
    }
    return bytes_has_any(word, "_");
}

/* YAML would read these, but lose something that the user typed. */
static bool stays_text(struct bytes word)
{
    struct bytes trimmed = bytes_trim(word);

    return !trimmed.len || bytes_is(trimmed, "---") || bytes_is(trimmed, "...") || bytes_is(word, "|") ||
           bytes_is(word, "!") || is_grouped_digits(trimmed) || bytes_has_any(word, "\t\r\n");
}

static bool is_meant(const struct value *parsed, struct bytes word)
{
    if (bytes_has_any(word, "#"))
        return parsed->type != VALUE_TEXT && parsed->type != VALUE_NULL;
    if (parsed->type == VALUE_MAP || parsed->type == VALUE_LIST)
        return word.data[0] == (parsed->type == VALUE_MAP ? '{' : '[');
    return parsed->type != VALUE_BYTES;
}

struct value *arguments_value(struct arena *arena, struct bytes word)
{
    if (bytes_is(word, "None"))
        return value_null();

    struct error ignored;
    struct value *parsed = stays_text(word) ? NULL : yaml_load(arena, word, "an argument", &ignored);

    return parsed && is_meant(parsed, word) ? parsed : value_string(arena, word);
}

static bool is_keyword_name(struct bytes name)
{
    for (size_t i = 0; i < name.len; i++) {
        unsigned char character = (unsigned char)name.data[i];
        bool letter = isalpha(character) || character == '_' || character >= 0x80;

        if (!letter && !(i && (isdigit(character) || character == '.' || character == '-')))
            return false;
    }
    return name.len != 0;
}

/* A value of several lines is no keyword's, so that a script may start with an assignment. */
static bool split_keyword(struct bytes word, struct bytes *name, struct bytes *text)
{
    if (!bytes_cut(word, BYTES("="), name, text) || bytes_starts_with(*text, BYTES("=")))
        return false;
    if (bytes_ends_with(*text, BYTES("\n")))
        text->len--;
    return is_keyword_name(*name) && !bytes_has_any(*text, "\n");
}

/* A job id is too large for msgpack's integers, and is wanted as text anyway. */
static const struct value *positional(struct arena *arena, const struct value *word)
{
    const struct value *value = word->type == VALUE_TEXT ? arguments_value(arena, word->text) : word;

    return value->type == VALUE_BIG_INT && value->text.len == JID_DIGITS ? value_string(arena, value->text)
                                                                         : value;
}

struct value *arguments_parse(struct arena *arena, const struct value *words, const struct value *unparsed)
{
    struct value *arguments = value_list(arena);
    struct value *keywords = value_map(arena);

    map_set(keywords, "__kwarg__", value_bool(true));
    for (size_t i = 0; i < words->count; i++) {
        const struct value *word = words->items[i];
        struct bytes name;
        struct bytes text;

        if (value_truthy(map_get(word, "__kwarg__"))) {
            map_update(keywords, word);
        } else if (word->type == VALUE_TEXT && split_keyword(word->text, &name, &text)) {
            struct value *key = value_string(arena, name);
            bool as_typed = unparsed && list_contains(unparsed, key);

            map_put(keywords, key, as_typed ? value_string(arena, text) : arguments_value(arena, text));
        } else {
            list_append(arguments, positional(arena, word));
        }
    }
    if (keywords->count > 1)
        list_append(arguments, keywords);
    return arguments;
}

struct value *arguments_join(struct arena *arena, const struct value *args, const struct value *kwargs)
{
    struct value *arguments = value_list(arena);
    struct value *keywords = value_map(arena);

    list_extend(arguments, args);
    map_update(keywords, kwargs);
    map_set(keywords, "__kwarg__", value_bool(true));
    if (kwargs->count)
        list_append(arguments, keywords);
    return arguments;
}

static bool holds_keywords(const struct value *argument)
{
    return value_truthy(map_get(argument, "__kwarg__"));
}

struct arguments arguments_split(struct arena *arena, const struct value *joined)
{
    struct arguments split = {value_list(arena), value_map(arena)};

    for (size_t i = 0; value_is(joined, VALUE_LIST) && i < joined->count; i++) {
        const struct value *argument = joined->items[i];
        struct bytes name;
        struct bytes text;

        if (holds_keywords(argument))
            map_update(split.kwargs, value_copy(arena, argument));
        else if (argument->type == VALUE_TEXT && split_keyword(argument->text, &name, &text))
            map_put(split.kwargs, value_string(arena, name), arguments_value(arena, text));
        else
            list_append(split.args, value_copy(arena, argument));
    }
    map_remove(split.kwargs, "__kwarg__");
    return split;
}
