#include "common/value/strlist.h"

#include <glob.h>
#include <stdlib.h>
#include <strings.h>

#define BLANKS " \t\r\n"

bool str_is(const char *text, const char *other)
{
    return text && other ? strcmp(text, other) == 0 : text == other;
}

bool str_starts(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool str_ends(const char *text, const char *suffix)
{
    return bytes_ends_with(bytes_of(text), bytes_of(suffix));
}

const char *str_trimmed(struct arena *arena, struct bytes text)
{
    return arena_copy(arena, bytes_trim(text));
}

const char *str_before(struct arena *arena, const char *text, const char *stops)
{
    return arena_copy(arena, (struct bytes){text, strcspn(text, stops)});
}

char *str_translated(struct arena *arena, const char *text, char old, char new)
{
    char *copy = arena_copy(arena, bytes_of(text));

    for (char *at = copy; *at; at++)
        *at = *at == old ? new : *at;
    return copy;
}

const char *str_of(struct arena *arena, const struct value *value)
{
    if (value_is_none(value))
        return NULL;
    return value_is_string(value) ? value->text.data : value_str(arena, value);
}

bool value_reads_true(const struct value *value)
{
    const char *text = value_cstring(value);

    return text ? strcasecmp(text, "true") == 0 || strtod(text, NULL) > 0 : value_truthy(value);
}

struct value *strlist_add(struct value *words, const char *const *more, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (more[i])
            list_append_text(words, more[i]);
    }
    return words;
}

void strlist_add_option(struct value *words, const char *flag, const char *setting)
{
    if (setting)
        STRLIST_ADD(words, flag, setting);
}

struct value *strlist_split_at(struct arena *arena, const char *text, const char *separators)
{
    struct value *words = value_list(arena);

    for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
        size_t length = strcspn(text, separators);

        list_append(words, value_string(arena, (struct bytes){text, length}));
        text += length;
    }
    return words;
}

struct value *strlist_split(struct arena *arena, const char *text)
{
    return strlist_split_at(arena, text, BLANKS);
}

struct value *strlist_from(struct arena *arena, const struct value *given)
{
    struct value *words = value_list(arena);

    if (!value_is(given, VALUE_LIST))
        return STRLIST_ADD(words, str_of(arena, given));
    for (size_t i = 0; i < given->count; i++)
        STRLIST_ADD(words, str_of(arena, given->items[i]));
    return words;
}

struct value *strlist_glob(struct arena *arena, const char *pattern)
{
    struct value *paths = value_list(arena);
    glob_t found = {0};

    if (glob(pattern, GLOB_BRACE | GLOB_NOSORT, NULL, &found) == 0)
        strlist_add(paths, (const char *const *)found.gl_pathv, found.gl_pathc);
    globfree(&found);
    list_sort(paths);
    return paths;
}

const char *strlist_at(const struct value *words, size_t position)
{
    const char *word = position < words->count ? str_of(words->arena, words->items[position]) : NULL;

    return word ? word : "";
}

const char *str_skip_words(const char *text, size_t count)
{
    for (text += strspn(text, BLANKS); count > 0; count--) {
        text += strcspn(text, BLANKS);
        text += strspn(text, BLANKS);
    }
    return text;
}

const char *strlist_join(const struct value *words, const char *separator)
{
    struct buffer joined = {0};

    for (size_t i = 0; i < words->count; i++)
        buffer_printf(&joined, "%s%s", i ? separator : "", strlist_at(words, i));
    return buffer_finish(&joined, words->arena).data;
}

bool strlist_has(const struct value *words, const char *word)
{
    for (size_t i = 0; i < words->count; i++) {
        if (str_is(strlist_at(words, i), word))
            return true;
    }
    return false;
}

struct value *strlist_without(const struct value *words, const struct value *others)
{
    struct value *rest = value_list(words->arena);

    for (size_t i = 0; i < words->count; i++) {
        if (!list_contains(others, words->items[i]))
            list_append(rest, words->items[i]);
    }
    return rest;
}

struct value *strlist_distinct(const struct value *words)
{
    struct value *seen = value_map(words->arena);

    for (size_t i = 0; i < words->count; i++)
        map_put(seen, words->items[i], value_null());
    return map_keys(words->arena, map_sorted(words->arena, seen));
}

bool strlist_same_set(const struct value *words, const struct value *others)
{
    return value_equal(strlist_distinct(words), strlist_distinct(others));
}
