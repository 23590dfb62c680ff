#include "common/target/words.h"

#include <ctype.h>

#include "common/value/print.h"

enum {
    /* Groups that name each other twice over grow exponentially. */
    MAX_EXPANDED_BYTES = 16 << 20,
};

struct expansion {
    struct arena *arena;
    const struct value *nodegroups;
    struct value *words;
    size_t arena_limit;
    struct error *err;
};

bool target_is_operator(const struct value *word)
{
    return value_is_text(word, "and") || value_is_text(word, "or") || value_is_text(word, "not") ||
           value_is_text(word, "(") || value_is_text(word, ")");
}

static void add_split(struct value *words, struct bytes text)
{
    size_t start = 0;

    for (size_t at = 0; at <= text.len; at++) {
        if (at < text.len && !isspace((unsigned char)text.data[at]))
            continue;
        if (at > start)
            list_append(words, value_string(words->arena, bytes_slice(text, start, at)));
        start = at + 1;
    }
}

/* The items of a list are words as they stand, spaces and all. */
static struct value *split_words(struct arena *arena, const struct value *expression)
{
    struct value *words = value_list(arena);

    if (!value_is(expression, VALUE_LIST)) {
        add_split(words, bytes_of(value_str(arena, expression)));
        return words;
    }
    for (size_t i = 0; i < expression->count; i++)
        list_append_text(words, value_str(arena, expression->items[i]));
    return words;
}

static bool is_bare_name(const struct value *word)
{
    bool has_matcher = isupper((unsigned char)word->text.data[0]) && word->text.data[1] == '@';

    return !has_matcher && !target_is_operator(word) && !bytes_has_any(word->text, "*");
}

/* A group of bare names is a list of ids, or a regular expression if it has the marks of one. */
static struct value *as_one_word(struct arena *arena, const struct value *words)
{
    struct buffer joined = {0};

    for (size_t i = 0; i < words->count; i++) {
        if (!is_bare_name(words->items[i]))
            return NULL;
    }
    buffer_add_text(&joined, "L@");
    for (size_t i = 0; i < words->count; i++)
        buffer_printf(&joined, "%s%s", i ? "," : "", words->items[i]->text.data);
    if (bytes_has_any(buffer_bytes(&joined), "([{\\?}])"))
        joined.data[0] = 'E';
    return value_from_buffer(arena, &joined);
}

static bool expand_words(struct expansion *expansion, const struct value *words, int depth);

static bool expand_group(struct expansion *expansion, struct bytes name, int depth)
{
    const struct value *group = map_get_bytes(expansion->nodegroups, name);

    if (!value_truthy(group))
        return error_set(expansion->err, "the node group '%.*s' is %s", BYTES_ARGS(name),
                         group ? "empty" : "not defined");
    if (depth > TARGET_MAX_DEPTH)
        return error_set(expansion->err,
                         "the node group '%.*s' includes itself, or is nested more than %d deep",
                         BYTES_ARGS(name), TARGET_MAX_DEPTH);
    if (arena_size(expansion->arena) > expansion->arena_limit)
        return error_set(expansion->err, "the node groups expand to more than %d MiB",
                         MAX_EXPANDED_BYTES >> 20);

    const struct value *words = split_words(expansion->arena, group);
    const struct value *word = as_one_word(expansion->arena, words);

    if (word) {
        list_append(expansion->words, word);
        return true;
    }
    list_append_text(expansion->words, "(");
    if (!expand_words(expansion, words, depth + 1))
        return false;
    list_append_text(expansion->words, ")");
    return true;
}

static bool expand_words(struct expansion *expansion, const struct value *words, int depth)
{
    for (size_t i = 0; i < words->count; i++) {
        struct bytes word = words->items[i]->text;

        if (!bytes_starts_with(word, BYTES("N@")))
            list_append(expansion->words, words->items[i]);
        else if (!expand_group(expansion, bytes_from(word, strlen("N@")), depth))
            return false;
    }
    return true;
}

struct value *target_words(struct arena *arena, const struct target_source *source, struct error *err)
{
    bool is_group = strcmp(source->type, "nodegroup") == 0;
    const struct value *words = is_group ? NULL : split_words(arena, source->expression);
    struct expansion expansion = {arena, source->nodegroups, value_list(arena),
                                  arena_size(arena) + MAX_EXPANDED_BYTES, err};
    bool ok = is_group ? expand_group(&expansion, bytes_of(value_str(arena, source->expression)), 0)
                       : expand_words(&expansion, words, 0);

    return ok ? expansion.words : NULL;
}

/* Salt's minion splits text at any of Unicode's spaces, and must find no other words than were checked. */
static bool may_be_split(struct bytes word)
{
    for (size_t i = 0; i < word.len; i++) {
        if ((unsigned char)word.data[i] <= ' ' || (unsigned char)word.data[i] > '~')
            return true;
    }
    return false;
}

struct value *target_expand_nodegroups(struct arena *arena, const struct target_source *source,
                                       struct error *err)
{
    if (strcmp(source->type, "nodegroup") != 0 && strcmp(source->type, "compound") != 0)
        return value_copy(arena, source->expression);

    struct value *words = target_words(arena, source, err);

    if (!words)
        return NULL;
    for (size_t i = 0; i < words->count; i++) {
        if (may_be_split(words->items[i]->text))
            return words; /* only a list keeps such a word whole */
    }

    struct buffer joined = {0};

    for (size_t i = 0; i < words->count; i++)
        buffer_printf(&joined, "%s%s", i ? " " : "", words->items[i]->text.data);
    return value_from_buffer(arena, &joined);
}
